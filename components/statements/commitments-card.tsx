"use client";

import { useState } from "react";
import { Form } from "#components/access/form.tsx";
import { useCurrentUser } from "#components/access/use-current-user.ts";
import { ManagedBadge } from "#components/configuration/managed-badge.tsx";
import { fetchJson } from "#components/data/api.ts";
import { useApi } from "#components/data/use-api.ts";
import { LabelField } from "#components/provider-settings/fields.tsx";
import { Button } from "#components/ui/button.tsx";
import { Card } from "#components/ui/card.tsx";
import { ConfirmButton } from "#components/ui/confirm-button.tsx";
import { Dialog } from "#components/ui/dialog.tsx";
import { Field, Input } from "#components/ui/field.tsx";
import { NumberField } from "#components/ui/number-field.tsx";
import { QueryBoundary } from "#components/ui/states.tsx";
import { type Column, Table } from "#components/ui/table.tsx";
import type { Commitment, CommitmentUsage, Statement } from "#lib/analysis/index.ts";
import type { Versioned } from "#lib/util/index.ts";
import { formatNumber, formatPercent, formatValue } from "#lib/util/pure.ts";
import { formatAmount } from "./format.ts";
import { UtilisationChart } from "./utilisation-chart.tsx";

const PATH = "/api/v1/commitments";

type SavedCommitment = Versioned<Commitment>;
type CommitmentRow = { commitment: SavedCommitment; usage?: CommitmentUsage };

function describeComparison({ cost_usd, pay_per_token_usd, tokens }: CommitmentUsage): string {
  if (tokens === 0) return "No tokens were used";
  if (pay_per_token_usd === null) return "No token price to compare";
  const saving = pay_per_token_usd - cost_usd;
  return saving >= 0 ? `${formatAmount(saving)} more than fixed` : `${formatAmount(-saving)} less than fixed`;
}

const COLUMNS: Column<CommitmentRow>[] = [
  {
    key: "name",
    header: "Commitment",
    className: "wrap-anywhere min-w-28",
    cell: ({ commitment: { name, pool, hourly_usd, capacity_tpm, starts_on, ends_on } }) => (
      <div className="py-1">
        <span className="font-medium">{name}</span>
        <ManagedBadge section="commitments" name={name} />
        <p className="text-muted text-xs">
          {pool}: {formatNumber(capacity_tpm)} TPM for {formatAmount(hourly_usd)} an hour, from {starts_on}
          {ends_on && ` to ${ends_on}`}
        </p>
      </div>
    ),
  },
  {
    key: "utilisation",
    header: "Utilisation",
    hint: "Mean input plus output tokens a minute ÷ capacity. At break-even, paying by the token costs the same.",
    numeric: true,

    cell: ({ usage }) => (
      <>
        {formatValue("ratio", usage?.utilisation)}
        {usage?.break_even_utilisation != null && (
          <div className="text-muted text-xs">Breaks even at {formatPercent(usage.break_even_utilisation)}</div>
        )}
      </>
    ),
  },
  {
    key: "cost",
    header: "Fixed cost",
    numeric: true,
    cell: ({ usage }) => formatAmount(usage?.cost_usd ?? 0),
  },
  {
    key: "token",
    header: "By the token",
    numeric: true,

    cell: ({ usage }) => (
      <>
        {formatAmount(usage?.pay_per_token_usd ?? null)}
        <div className="text-muted text-xs">{usage ? describeComparison(usage) : "Not active this month"}</div>
      </>
    ),
  },
];

function CommitmentForm({ saved, month, onSaved }: { saved?: SavedCommitment; month: string; onSaved: () => void }) {
  async function saveCommitment(values: FormData) {
    const body = {
      ...Object.fromEntries(values),
      hourly_usd: Number(values.get("hourly_usd")),
      capacity_tpm: Number(values.get("capacity_tpm")),
      ends_on: values.get("ends_on") || null,
      version: saved?.version,
    };
    await fetchJson(saved ? `${PATH}/${saved.id}` : PATH, { method: saved ? "PUT" : "POST", body });
    onSaved();
  }
  return (
    <Form label="Save" action={saveCommitment}>
      <Field label="Name">
        <Input name="name" required defaultValue={saved?.name} placeholder="Sweden, 50 PTU" />
      </Field>
      <LabelField dimension="pool" label="Pool" name="pool" required defaultValue={saved?.pool} />
      <div className="grid grid-cols-2 gap-3">
        <NumberField name="hourly_usd" label="Dollars an hour" required value={saved?.hourly_usd} />
        <NumberField name="capacity_tpm" label="Capacity (TPM)" required min={1} value={saved?.capacity_tpm} />
        <Field label="First day">
          <Input type="date" name="starts_on" required defaultValue={saved?.starts_on ?? `${month}-01`} />
        </Field>
        <Field label="Last day (optional)">
          <Input type="date" name="ends_on" defaultValue={saved?.ends_on ?? undefined} />
        </Field>
      </div>
    </Form>
  );
}

export function CommitmentsCard({ statement }: { statement: Statement }) {
  const query = useApi<{ commitments: SavedCommitment[] }>(PATH);
  const editable = useCurrentUser().hasPermission("edit");
  const [editing, setEditing] = useState<{ saved?: SavedCommitment } | null>(null);
  const actionsColumn: Column<CommitmentRow> = {
    key: "actions",
    header: "",
    numeric: true,
    className: "w-0",
    cell: ({ commitment }) => (
      <>
        <Button variant="ghost" size="sm" onClick={() => setEditing({ saved: commitment })}>
          Edit
        </Button>
        <ConfirmButton
          label="Delete"
          title={`Delete ${commitment.name}?`}
          action={() => fetchJson(`${PATH}/${commitment.id}`, { method: "DELETE" })}
        >
          Past statements return to token prices too. To keep them, set a last day instead.
        </ConfirmButton>
      </>
    ),
  };
  return (
    <Card
      title="Provisioned pools"
      description="A commitment replaces a pool's token prices with a fixed hourly cost, which is split by tokens used."
      actions={editable && <Button onClick={() => setEditing({})}>Add commitment</Button>}
      flush
    >
      <QueryBoundary query={query} height={44}>
        {({ commitments }) => (
          <Table
            label="Provisioned pools"
            stacked
            columns={editable ? [...COLUMNS, actionsColumn] : COLUMNS}
            rows={commitments.map((commitment) => ({
              commitment,
              usage: statement.commitments.find(({ id }) => id === commitment.id),
            }))}
            rowKey={({ commitment }) => commitment.id}
            empty={<p className="border-t px-4 py-3 text-muted">None. Every pool is charged by the token.</p>}
          />
        )}
      </QueryBoundary>
      {statement.commitments.length > 0 && <UtilisationChart statement={statement} />}
      <Dialog
        title={`${editing?.saved ? "Edit" : "Add"} commitment`}
        description={
          editing?.saved && "An edit also changes past statements. For new terms, end this one and add another."
        }
        open={editing !== null}
        onOpenChange={() => setEditing(null)}
      >
        <CommitmentForm saved={editing?.saved} month={statement.month} onSaved={() => setEditing(null)} />
      </Dialog>
    </Card>
  );
}
