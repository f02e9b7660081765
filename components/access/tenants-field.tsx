import { Field, Textarea } from "#components/ui/field.tsx";

/** A name with a comma or a quote is written in double quotes, as in CSV. */
const quoteTenant = (tenant: string) => (/[,"]/.test(tenant) ? `"${tenant.replaceAll('"', '""')}"` : tenant);

export function TenantsField({ tenants }: { tenants?: string[] | null }) {
  return (
    <Field
      label="Tenants"
      hint="Separate them with commas or lines, and quote a name that has a comma. Leave this empty for all."
    >
      <Textarea name="tenants" rows={3} defaultValue={tenants?.map(quoteTenant).join("\n")} />
    </Field>
  );
}

export function readTenants(values: FormData): string[] | null {
  const text = String(values.get("tenants") ?? "");
  const fields = [...text.matchAll(/\s*"((?:[^"]|"")*)"|[^,\n]+/g)];
  const tenants = [...new Set(fields.map(([field, quoted]) => quoted?.replaceAll('""', '"') ?? field.trim()))].filter(
    Boolean,
  );
  if (tenants.length === 0 && text.trim())
    throw new Error("tenants: expected a name, or an empty field for all tenants");
  return tenants.length > 0 ? tenants : null;
}

export const describeTenants = (tenants: readonly string[] | null) => tenants?.join(", ") ?? "All";
