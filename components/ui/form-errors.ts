import { createContext } from "react";

/** The API's error messages by the `name` of a control. `Field` shows the one for its child. */
export const FieldErrorsContext = createContext<ReadonlyMap<string, string>>(new Map());

/** Rewrites a schema message for display: `expected a URL` becomes `Enter a URL`. */
const formatFieldMessage = (message: string) =>
  message
    .replace(/^expected .+, but it is missing$/, "expected a value")
    .replace(/^expected/, "enter")
    .replace(/^./, (letter) => letter.toUpperCase());

/** Splits an API error, `field: message; field: message`, into messages for the fields of `form` and the remainder. */
export function assignFormErrors(form: HTMLFormElement, errorMessage: string) {
  const fieldErrors = new Map<string, string>();
  const otherErrors: string[] = [];
  for (const part of errorMessage.split(/; (?=[a-z_]+[\w.[\]"-]*: )/)) {
    const [, name = "", message = ""] = /^([a-z_]+)[\w.[\]"-]*: (.+)$/s.exec(part) ?? [];
    const control = name ? form.querySelector(`[name="${name}"]`) : null;
    if (!name) otherErrors.push(part);
    else if (control?.parentElement?.hasAttribute("data-field")) fieldErrors.set(name, formatFieldMessage(message));
    else {
      const label = control?.getAttribute("aria-label") ?? formatFieldMessage(name.replaceAll("_", " "));
      otherErrors.push(`${label}: ${formatFieldMessage(message)}`);
    }
  }
  return { fieldErrors, formError: otherErrors.join("; ") };
}
