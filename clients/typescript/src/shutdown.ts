/** Withdraws requests that would be left open when the process is told to stop. */

interface Process {
  pid: number;
  prependListener?(signal: "SIGTERM", listener: () => void): void;
  removeListener(signal: "SIGTERM", listener: () => void): void;
  listenerCount(signal: "SIGTERM"): number;
  kill(pid: number, signal: "SIGTERM"): void;
  __signal_exit_emitter__?: { count: number };
}

const GRACE_MILLISECONDS = 5000;
const { process } = globalThis as { process?: Process };
const withdrawals = new Set<() => Promise<void>>();
let stopping: Promise<void> | undefined;

/** Runs `work`. If SIGTERM comes meanwhile, `withdraw` is called before the process ends. */
export async function onStopping<T>(withdraw: () => Promise<void>, work: () => Promise<T>) {
  if (!process?.prependListener) return work();
  if (!withdrawals.size) process.prependListener("SIGTERM", onSigterm);
  withdrawals.add(withdraw);
  try {
    return await work();
  } finally {
    await stopping; // or this call's error could end the process before the others are withdrawn
    withdrawals.delete(withdraw);
    if (!withdrawals.size) process.removeListener("SIGTERM", onSigterm);
  }
}

function onSigterm(): void {
  if (process) stopping ??= stop(process);
}

async function stop(process: Process): Promise<void> {
  const isHandled = process.listenerCount("SIGTERM") > 1 + passiveListeners(process);
  let timer: ReturnType<typeof setTimeout> | undefined;
  await Promise.race([
    Promise.allSettled([...withdrawals].map((withdraw) => withdraw())),
    new Promise((resolve) => {
      timer = setTimeout(resolve, GRACE_MILLISECONDS);
    }),
  ]);
  clearTimeout(timer);
  stopping = undefined;
  if (isHandled) return;
  // A listener takes the place of the default, which is to end.
  process.removeListener("SIGTERM", onSigterm);
  process.kill(process.pid, "SIGTERM");
  await new Promise((resolve) => setTimeout(resolve, GRACE_MILLISECONDS));
}

/** Many packages load signal-exit, which ends the process only if nobody else is listening. */
function passiveListeners(process: Process): number {
  const shared = globalThis as Record<symbol, { count: number } | undefined>;
  const current = shared[Symbol.for("signal-exit emitter")]?.count ?? 0;
  return current + (process.__signal_exit_emitter__?.count ?? 0);
}
