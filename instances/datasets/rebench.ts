import { z } from "zod";
import type { Task, TestPlan } from "../instance.ts";
import { parsePatch } from "../patch.ts";
import { evalScript, type Recipe } from "./eval-script.ts";
import { officialImage, recipeFor } from "./recipes.ts";

/** The column in which a row of SWE-rebench says how it is tested. */
export const InstallConfig = z.object({
  test_cmd: z.string().min(1),
  log_parser: z.string(),
  install: z.string().nullish(),
  eval_commands: z.array(z.string()).nullish(),
});

const LOCALE = "LANG=C.UTF-8 LC_ALL=C.UTF-8";
/** Its harness looks for conda in the first folder, and later images are reported to have it in the second. */
const ACTIVATE = `for root in /opt/miniconda3 /opt/conda; do
  if [ -d $root/envs/testbed ]; then source $root/bin/activate && conda activate testbed; fi
done`;

/** The script that SWE-rebench's harness would write. Its V2 has another harness, so those rows get none. */
export function rebenchTests(
  row: Task & { test_patch?: string | null; docker_image?: string | null; image_name?: string | null },
  { test_cmd, log_parser, install, eval_commands }: z.infer<typeof InstallConfig>,
): TestPlan | undefined {
  const image = row.docker_image || row.image_name || officialImage(row.instance_id, "swerebench");
  if (!row.test_patch || image.includes("swerebenchv2/")) return undefined;
  const deleted = new Set(parsePatch(row.test_patch).map((file) => !file.newPath && file.oldPath));
  const asOfficial = recipeFor(row.instance_id, row.repo, "")?.directive;
  const recipe: Recipe = {
    logParser: log_parser,
    test: `${LOCALE} ${test_cmd}`,
    activate: [ACTIVATE],
    prepare: eval_commands ?? [],
    install: install ? [`${LOCALE} ${install}`] : [],
    last: [],
    directive: (path) => (deleted.has(path) ? null : (asOfficial?.(path) ?? path)),
  };
  const eval_script = evalScript(recipe, row.base_commit, row.test_patch);
  return { grader: "swe-rebench", image, activate: ACTIVATE, eval_script, log_parser };
}
