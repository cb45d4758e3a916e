import { parseDjango } from "./django.ts";
import type { LogParser } from "./parser.ts";
import { parseMatplotlib, parsePytest, parsePytestOptions, parsePytestV2, parseSeaborn } from "./pytest.ts";
import { parseSympy } from "./sympy.ts";

const FAMILIES: [LogParser, string[]][] = [
  [parsePytest, ["pytest", "astroid", "flask", "marshmallow", "pvlib", "pyvista", "sqlfluff", "xarray"]],
  [parsePytestOptions, ["pytest_options", "pydicom", "pylint", "requests"]],
  [parsePytestV2, ["pytest_v2", "astropy", "scikit", "sphinx"]],
  [parseMatplotlib, ["matplotlib"]],
  [parseSeaborn, ["seaborn"]],
  [parseDjango, ["django"]],
  [parseSympy, ["sympy"]],
];

/** Every official parser for Python projects, by the name that a data set's `log_parser` column gives it. */
export const PARSERS: ReadonlyMap<string, LogParser> = new Map(
  FAMILIES.flatMap(([parser, names]) => names.map((name) => [`parse_log_${name}`, parser] as const)),
);
