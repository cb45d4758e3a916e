/**
 * A seeded stream of 32-bit whole numbers (sfc32). Every resampling starts its own from a fixed seed, so the
 * same trials always give the same report.
 */
export function randomBits(seed = 0): () => number {
  const state = Int32Array.of(0x9e3779b9, 0x243f6a88, seed, 1);
  const next = (): number => {
    const b = state[1] ?? 0;
    const c = state[2] ?? 0;
    const counter = state[3] ?? 0;
    const result = ((state[0] ?? 0) + b + counter) | 0;
    state[0] = b ^ (b >>> 9);
    state[1] = c + (c << 3);
    state[2] = ((c << 21) | (c >>> 11)) + result;
    state[3] = counter + 1;
    return result >>> 0;
  };
  // Nearby seeds start out alike.
  for (let warmUp = 0; warmUp < 16; warmUp++) next();
  return next;
}
