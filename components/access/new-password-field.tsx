import { Field, Input } from "#components/ui/field.tsx";
import { MIN_PASSWORD_LENGTH } from "#lib/auth/pure.ts";

export function NewPasswordField({ label }: { label: string }) {
  return (
    <Field label={label} hint={`At least ${MIN_PASSWORD_LENGTH} characters.`}>
      <Input name="password" type="password" autoComplete="new-password" minLength={MIN_PASSWORD_LENGTH} required />
    </Field>
  );
}
