/** Later signals are ignored, because a terminal and npm both pass on the same Ctrl-C. */
export function waitForStopSignal(signals = ["SIGINT", "SIGTERM", "SIGHUP"]): Promise<string> {
  return new Promise((resolve) => {
    for (const signal of signals) process.on(signal, resolve);
  });
}
