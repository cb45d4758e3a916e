import type { Repositories } from "../../instances/repositories.ts";
import type { Cache } from "../../io/cache.ts";
import { localSandboxes } from "./local.ts";
import type { Sandboxes } from "./sandbox.ts";

export interface SandboxSettings {
  readonly sandbox?: Sandboxes["kind"];
  /** Both in GB. */
  readonly minFreeDisk?: number;
  readonly maxDisk?: number;
}

/** Docker, checked to be there, unless the settings say `local`. */
export async function openSandboxes(
  settings: SandboxSettings,
  context: { cache: Cache; repositories: Repositories; notify?: (message: string) => void },
): Promise<Sandboxes> {
  if (settings.sandbox === "local") return localSandboxes(context.repositories);
  const [{ connectEngine, emulationWarning }, { dockerSandboxes }] = await Promise.all([
    import("./engine.ts"),
    import("./docker.ts"),
  ]);
  const engine = await connectEngine();
  const warning = emulationWarning(engine);
  if (warning) context.notify?.(`warning: ${warning}`);
  return dockerSandboxes(engine, { ...context, ...diskLimits(settings) });
}

export function diskLimits({ minFreeDisk, maxDisk }: SandboxSettings): {
  minFreeBytes?: number;
  maxBytes?: number;
} {
  return { minFreeBytes: minFreeDisk && minFreeDisk * 1e9, maxBytes: maxDisk && maxDisk * 1e9 };
}
