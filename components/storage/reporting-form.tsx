"use client";

import { useState } from "react";
import { Form } from "#components/access/form.tsx";
import { useCurrentUser } from "#components/access/use-current-user.ts";
import { fetchJson } from "#components/data/api.ts";
import { useApi } from "#components/data/use-api.ts";
import { Notice } from "#components/ui/badge.tsx";
import { QueryBoundary } from "#components/ui/states.tsx";
import { SuggestField } from "#components/ui/suggest-field.tsx";

const PATH = "/api/v1/reporting";

export const useReportingTimezone = () => useApi<{ timezone: string }>(PATH);

export function ReportingForm() {
  const [saved, setSaved] = useState(false);
  const { hasPermission } = useCurrentUser();

  async function saveTimezone(values: FormData) {
    await fetchJson(PATH, { method: "PUT", body: { timezone: values.get("timezone") } });
    setSaved(true);
  }

  return (
    <QueryBoundary query={useReportingTimezone()} height={44}>
      {({ timezone }) =>
        hasPermission("admin") ? (
          <Form label="Save time zone" action={saveTimezone}>
            <SuggestField
              label="Reporting time zone"
              name="timezone"
              required
              defaultValue={timezone}
              options={["UTC", ...Intl.supportedValuesOf("timeZone")]}
              onChange={() => setSaved(false)}
            />
            {saved && <Notice tone="ok">The time zone is saved.</Notice>}
          </Form>
        ) : (
          <p>Days and months are reported in {timezone}.</p>
        )
      }
    </QueryBoundary>
  );
}
