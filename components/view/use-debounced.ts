import { useEffect, useState } from "react";

/** Returns `value` once it has been unchanged for `delayMs`, so that typing does not send a query per keystroke. */
export function useDebounced<Value>(value: Value, delayMs = 200): Value {
  const [debounced, setDebounced] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setDebounced(value), delayMs);
    return () => clearTimeout(timer);
  }, [value, delayMs]);
  return debounced;
}
