import { CONDA_ACTIVATION } from "../environment.ts";
import type { Recipe } from "./eval-script.ts";

const EDITABLE = "python -m pip install -e .";

const PYTEST: Omit<Recipe, "logParser"> = {
  test: "pytest -rA",
  activate: CONDA_ACTIVATION,
  prepare: [],
  install: [EDITABLE],
  last: [],
  directive: (path) => path,
};

type Differences = Partial<Recipe> & Pick<Recipe, "logParser">;

/** How each of Verified's twelve repositories differs from plain pytest, at one of its versions. */
function differencesAt(version: string): Record<string, Differences> {
  return {
    "django/django": django(version),
    "sympy/sympy": {
      logParser: "parse_log_sympy",
      test: "PYTHONWARNINGS='ignore::UserWarning,ignore::SyntaxWarning' bin/test -C --verbose",
    },
    "sphinx-doc/sphinx": {
      logParser: "parse_log_sphinx",
      test: "tox --current-env -epy39 -v --",
      install: [`${EDITABLE}[test]`],
    },
    "matplotlib/matplotlib": { logParser: "parse_log_matplotlib" },
    "scikit-learn/scikit-learn": {
      logParser: "parse_log_scikit",
      install: ["python -m pip install -v --no-use-pep517 --no-build-isolation -e ."],
    },
    "astropy/astropy": {
      logParser: "parse_log_astropy",
      test: version === "1.3" ? "pytest -rA -vv -o console_output_style=classic --tb=no" : "pytest -rA",
      install: [`${EDITABLE}[test] --verbose`],
    },
    "pydata/xarray": { logParser: "parse_log_xarray" },
    "pytest-dev/pytest": { logParser: "parse_log_pytest" },
    "pylint-dev/pylint": { logParser: "parse_log_pylint" },
    "psf/requests": { logParser: "parse_log_requests", install: ["python -m pip install ."] },
    "mwaskom/seaborn": {
      logParser: "parse_log_seaborn",
      test: "pytest --no-header -rA",
      install: [`${EDITABLE}[dev]`],
    },
    "pallets/flask": { logParser: "parse_log_flask" },
  };
}

/** Without these lines, the reference patches of these instances fail on today's images. */
const REPAIRS = new Map([
  ["astropy__astropy-8707", ["python -m pip install -q 'pytest<7.2'"]],
  ["astropy__astropy-8872", ["export SETUPTOOLS_USE_DISTUTILS=stdlib"]],
]);

/** The recipe for a classic row, if its repository is one of Verified's. */
export function recipeFor(instanceId: string, repo: string, version: string): Recipe | undefined {
  const own = differencesAt(version)[repo];
  return own && { ...PYTEST, ...own, last: REPAIRS.get(instanceId) ?? [] };
}

export function officialImage(instanceId: string, namespace = "swebench"): string {
  return `${namespace}/sweb.eval.x86_64.${instanceId.toLowerCase().replaceAll("__", "_1776_")}:latest`;
}

function django(version: string): Differences {
  const major = Number.parseInt(version, 10);
  const [lang, all, language] = ["LANG=en_US.UTF-8", "LC_ALL=en_US.UTF-8", "LANGUAGE=en_US:en"];
  const exported = (...settings: string[]): string[] => settings.map((setting) => `export ${setting}`);
  const localeGen = "sed -i '/en_US.UTF-8/s/^# //g' /etc/locale.gen && locale-gen";
  return {
    logParser: "parse_log_django",
    test: "./tests/runtests.py --verbosity 2 --settings=test_sqlite --parallel 1",
    directive: (path) =>
      path
        .replace(/\.py$/, "")
        .replace(/^tests\//, "")
        .replaceAll("/", "."),
    ...(major < 3 && {
      prepare: exported(lang, all, "PYTHONIOENCODING=utf8", language),
      install: ["python setup.py install"],
    }),
    ...(major === 3 && { prepare: [localeGen, ...exported(lang, language, all)] }),
  };
}
