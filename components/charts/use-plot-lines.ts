import { useEffect, useState } from "react";
import { firstPageMount } from "#components/view/page-mount.ts";

type PlotLinesModule = typeof import("./plot-lines.tsx");

let loadedModule: PlotLinesModule | undefined;

// Recharts is a third of a page's JavaScript. As a separate chunk, it loads while the first queries are in flight.
const modulePromise = firstPageMount.promise.then(async () => {
  loadedModule = await import("./plot-lines.tsx");
  return loadedModule;
});

/** Returns `PlotLines` once it has loaded. `lazy` would be slower: React shows a fallback for at least 300 ms. */
export function usePlotLines() {
  const [module, setModule] = useState(loadedModule);
  useEffect(() => {
    // A failed load is rethrown while rendering, which reaches the page's error boundary.
    modulePromise.then(setModule, (error) =>
      setModule(() => {
        throw error;
      }),
    );
  }, []);
  return module?.PlotLines;
}
