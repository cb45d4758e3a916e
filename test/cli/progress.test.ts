import { expect, onTestFinished, test, vi } from "vitest";
import { showProgress } from "../../cli/views/progress.ts";

test("with no terminal, a silent minute ends in a line of progress", async () => {
  vi.useFakeTimers();
  const write = vi.spyOn(process.stderr, "write").mockReturnValue(true);
  onTestFinished(() => {
    vi.useRealTimers();
    write.mockRestore();
  });
  const display = await showProgress();
  display.onProgress({ done: 0, total: 8, running: 4, resolved: 0, cost: null });
  vi.advanceTimersByTime(59_000);
  display.notify("Pulling");
  vi.advanceTimersByTime(61_000);
  expect(write.mock.calls.flat()).toEqual([
    "Pulling\n",
    "Still running after 2 min: 0/8 done, 4 running, 0 resolved\n",
  ]);
});
