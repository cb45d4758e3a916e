/** One action with what came of it, or a reply that held no call. */
export interface Turn {
  readonly action: string;
  readonly observation: string;
  readonly kind: "result" | "error" | "message";
}

/** OpenHands' rules for a loop that will not end by itself. */
export function isStuck(turns: readonly Turn[]): boolean {
  const last = (count: number): readonly Turn[] => (turns.length >= count ? turns.slice(-count) : []);
  const repeats = (window: readonly Turn[], period: number): boolean =>
    window.length > 0 &&
    window.slice(period).every(({ action, observation, kind }, index) => {
      const earlier = window[index];
      return (
        action === earlier?.action &&
        kind === earlier.kind &&
        (kind !== "result" || observation === earlier.observation)
      );
    });
  const futile = last(3).every((turn) => turn.kind !== "result");
  return repeats(last(4), 1) || (futile && repeats(last(3), 1)) || repeats(last(6), 2);
}
