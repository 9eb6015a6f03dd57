def main() -> None:
    from framefuse.cli import main  # Not at the top, since each worker imports the program's script again.

    main.main()


if __name__ == "__main__":
    main()
