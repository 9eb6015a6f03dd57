"""The fuser service: it joins candidates into paths, and verifies them."""
