import type { Evaluation, Instance } from "../../instances/instance.ts";
import { InputError } from "../../io/errors.ts";
import { didYouMean } from "../../io/suggest.ts";
import type { LogParser } from "./parsers/parser.ts";
import { PARSERS } from "./parsers/table.ts";

/** An instance's evaluation with its parser. Refuses an instance that lacks either. */
export function gradable({ task, evaluation }: Instance): Evaluation & { readonly parse: LogParser } {
  if (!evaluation) {
    throw new InputError(
      `${task.instance_id} cannot be graded: its row does not say how to run its tests. ` +
        "Give it FAIL_TO_PASS, PASS_TO_PASS, eval_script and log_parser " +
        "(in a repository of Verified, version and test_patch can replace the last two).",
    );
  }
  const parse = PARSERS.get(evaluation.log_parser);
  if (parse) return { ...evaluation, parse };
  const hint =
    didYouMean(evaluation.log_parser, PARSERS.keys()) ||
    " Only the official parsers for Python are known, such as parse_log_pytest.";
  throw new InputError(`${task.instance_id} names the unknown log parser "${evaluation.log_parser}".${hint}`);
}
