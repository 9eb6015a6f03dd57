import subprocess
import sys

import footage

from framefuse import Catalog


def test_a_vocabulary_from_the_training_command_finds_a_mirrored_copy(originals, video, tmp_path):
    command = [sys.executable, "-m", "framefuse.vocabulary.training", originals / "bikes.mp4", originals / "bunny.mp4"]
    subprocess.run([*command, "--output", tmp_path / "words.npz", "--centroids", "256"], check=True)
    with Catalog(tmp_path / "catalog") as catalog:
        catalog.create(vocabulary=(tmp_path / "words.npz").read_bytes())
        catalog.add(video(footage.scene(5, 3)), "scene")
        (copy,) = catalog.detect(video([frame[:, ::-1] for frame in footage.scene(5, 3)]))
    assert (copy.reference, copy.mirrored) == ("scene", True)
