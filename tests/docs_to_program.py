"""docs_to_program.py OUT PAGE...: writes a program that runs each page's C++ blocks, in order."""

import re
import sys
from pathlib import Path

# What every page may take for granted.
PRELUDE = """#include <fstream>
#include <iostream>
#include <sstream>
#include <tapegp/tapegp.hpp>
using namespace tapegp;
const Index columns = 2;
std::vector<double> x, y, queries{1, 2, 3, 4};
"""
MAIN = """int main() {
  Random random(1);
  std::ofstream table("houses.csv");
  table << "size,age,price\\n";
  for (int i = 0; i < 120; ++i) {
    x.insert(x.end(), {6 * random.uniform(), 6 * random.uniform()});
    y.push_back(std::sin(x[2 * i]) + x[2 * i + 1] + 0.1 * random.normal());
    table << x[2 * i] << ',' << x[2 * i + 1] << ',' << y[i] << std::endl;
  }
"""


def main() -> None:
    program, calls = PRELUDE, ""
    for number, page in enumerate(map(Path, sys.argv[2:])):
        text = page.read_text()
        program += f"void page{number}() {{\n"
        for block in re.finditer(r"^```cpp\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
            line = text.count("\n", 0, block.start(1)) + 1
            program += f'#line {line} "{page}"\n{block[1]}'
        program += "}\n"
        calls += f"  page{number}();\n"
    if "#line" not in program:
        sys.exit("The pages hold no C++.")
    Path(sys.argv[1]).write_text(program + MAIN + calls + "}\n")


if __name__ == "__main__":
    main()
