"use client";

import { Globe, Monitor, Moon, Sun } from "lucide-react";
import { useEffect } from "react";
import { Button } from "#components/ui/button.tsx";
import { Field, Select } from "#components/ui/field.tsx";
import { Popover } from "#components/ui/popover.tsx";
import { Segmented } from "#components/ui/tabs.tsx";
import {
  BROWSER_TIME_ZONE,
  useThemePreference,
  useTimeZone,
  useTimeZonePreference,
} from "#components/view/preferences.ts";
import { pushTimeZone } from "#components/view/time-zone.ts";

const THEMES = [
  { value: "system", name: "System theme", label: <Monitor /> },
  { value: "light", name: "Light theme", label: <Sun /> },
  { value: "dark", name: "Dark theme", label: <Moon /> },
];

export function PreferencesMenu() {
  const [theme, setTheme] = useThemePreference();
  const timeZone = useTimeZone();
  useEffect(() => {
    document.documentElement.dataset.theme = theme;
  }, [theme]);

  const trigger = (
    <Button variant="ghost" aria-label={`Time zone: ${timeZone}`} className="min-w-0 justify-start gap-2.5 px-2">
      <Globe />
      <span className="truncate">{timeZone}</span>
    </Button>
  );
  return (
    <>
      <Popover label="Time zone" trigger={trigger} className="w-64 p-3">
        <TimeZoneField />
      </Popover>
      <Segmented label="Theme" options={THEMES} value={theme} onChange={setTheme} />
    </>
  );
}

function TimeZoneField() {
  const timeZone = useTimeZone();
  const [, setPreferredZone] = useTimeZonePreference();
  const setTimeZone = (selectedZone: string) => {
    pushTimeZone(timeZone, selectedZone);
    setPreferredZone(selectedZone);
  };
  const zones = new Set([BROWSER_TIME_ZONE, "UTC", timeZone, ...Intl.supportedValuesOf("timeZone")]);
  return (
    <Field label="Show times in" hint="Days and hours on charts follow this zone's clock.">
      <Select value={timeZone} onChange={(event) => setTimeZone(event.target.value)}>
        {[...zones].map((zone) => (
          <option key={zone}>{zone}</option>
        ))}
      </Select>
    </Field>
  );
}
