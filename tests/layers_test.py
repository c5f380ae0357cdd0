"""Each folder includes only those before it, and the library neither casts at run time nor names flags."""

import re
import unittest
from pathlib import Path

ROOT = Path(__file__).parent.parent
LAYERS = re.search(r"set\(layers (.*)\)", (ROOT / "CMakeLists.txt").read_text())[1].split()


def sources(layer):
    return {path.relative_to(ROOT): path.read_text() for path in (ROOT / layer).rglob("*.?pp")}


class Layers(unittest.TestCase):
    def test_includes_point_one_way(self):
        for place, layer in enumerate(LAYERS):
            allowed = set(LAYERS[: place + 1]) - ({"models"} if layer == "conformal" else set())
            self.assertTrue(sources(layer))
            for path, text in sources(layer).items():
                self.assertLessEqual(set(re.findall(r"#include <tapegp/(\w+)", text)), allowed, path)

    def test_nothing_is_cast_at_run_time(self):
        for layer in LAYERS:
            for path, text in sources(layer).items():
                self.assertNotRegex(text, r"dynamic_(pointer_)?cast|typeid", path)

    def test_messages_name_no_flag(self):
        for layer in LAYERS:
            for path, text in sources(layer).items():
                self.assertEqual(re.findall(r'"[^"\n]*[ (]--[a-z]{3,}[^"\n]*"', text), [], path)


if __name__ == "__main__":
    unittest.main()
