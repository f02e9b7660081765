"use client";

import { type ReactNode, useState } from "react";
import { useApi } from "#components/data/use-api.ts";
import { Card } from "#components/ui/card.tsx";
import { Code } from "#components/ui/code-block.tsx";
import { Input } from "#components/ui/field.tsx";
import { EmptyState, QueryBoundary } from "#components/ui/states.tsx";
import { Disclosure, type JsonSchema, type SchemaRegistry, SchemaView } from "./schema-view.tsx";

const DOCUMENT_PATH = "/api/v1/openapi.json";

type MediaTypeMap = Record<string, { schema?: JsonSchema }>;

interface Operation {
  summary: string;
  description: string;
  tags: string[];
  parameters: { name: string; in: string; required: boolean; schema: JsonSchema }[];
  requestBody?: { content: MediaTypeMap };
  responses: Record<string, { content?: MediaTypeMap }>;
}

interface ApiDocument {
  tags: { name: string }[];
  paths: Record<string, Record<string, Operation>>;
  components: { schemas: SchemaRegistry };
}

function OperationSection({ title, children }: { title: string; children: ReactNode }) {
  return (
    <div className="min-w-0">
      <h3 className="mb-1 font-medium text-xs">{title}</h3>
      {children}
    </div>
  );
}

function Payload({ title, content = {}, schemas }: { title: string; content?: MediaTypeMap; schemas: SchemaRegistry }) {
  const schema = content["application/json"]?.schema;
  const types = Object.keys(content).join(", ");
  return (
    <OperationSection title={types ? `${title}: ${types}` : title}>
      {schema && <SchemaView schema={schema} schemas={schemas} />}
    </OperationSection>
  );
}

function OperationDetails({
  operation: { description, parameters, requestBody, responses },
  schemas,
}: {
  operation: Operation;
  schemas: SchemaRegistry;
}) {
  const query = parameters.filter((parameter) => parameter.in === "query");
  const querySchema = {
    properties: Object.fromEntries(query.map(({ name, schema }) => [name, schema])),
    required: query.filter(({ required }) => required).map(({ name }) => name),
  };
  const { default: _, ...successes } = responses;
  return (
    <div className="grid gap-x-8 gap-y-3 py-2 lg:grid-cols-2">
      <p className="col-span-full text-muted">{description}</p>
      {query.length > 0 && (
        <OperationSection title="Query string">
          <SchemaView schema={querySchema} schemas={schemas} />
        </OperationSection>
      )}
      {requestBody && <Payload title="Body" content={requestBody.content} schemas={schemas} />}
      {Object.entries(successes).map(([status, { content }]) => (
        <Payload key={status} title={`Response ${status}`} content={content} schemas={schemas} />
      ))}
    </div>
  );
}

function OperationsByTag({ document: { tags, paths, components }, search }: { document: ApiDocument; search: string }) {
  const matches = Object.entries(paths)
    .flatMap(([path, methods]) => Object.entries(methods).map(([method, operation]) => ({ path, method, operation })))
    .filter(({ method, path, operation }) => `${method} ${path} ${operation.summary}`.toLowerCase().includes(search));
  if (matches.length === 0) return <EmptyState title="No route matches" />;
  return (
    <div className="grid gap-4">
      {tags.map(({ name }) => {
        const entries = matches.filter(({ operation }) => operation.tags.includes(name));
        if (entries.length === 0) return null;
        return (
          <Card key={name} title={name} flush>
            {entries.map(({ method, path, operation }) => (
              <Disclosure
                key={method + path}
                className="wrap-anywhere border-t px-4 py-1.5"
                summary={
                  <>
                    <code className="mr-3 ml-1 font-mono text-xs lg:inline-block lg:min-w-80">
                      <span className="inline-block w-13 font-semibold text-accent">{method.toUpperCase()}</span> {path}
                    </code>{" "}
                    <span className="text-muted max-lg:block">{operation.summary}</span>
                  </>
                }
              >
                <OperationDetails operation={operation} schemas={components.schemas} />
              </Disclosure>
            ))}
          </Card>
        );
      })}
    </div>
  );
}

export function ApiReference() {
  const [search, setSearch] = useState("");
  return (
    <>
      <div className="flex flex-wrap items-center justify-between gap-3">
        <p className="max-w-3xl text-muted">
          Send an API key as <Code>Authorization: Bearer KEY</Code>. Every error response is{" "}
          <Code>{'{"error": {"code", "message"}}'}</Code>. For tools, this is also an{" "}
          <a className="link" href={DOCUMENT_PATH}>
            OpenAPI 3.1 document
          </a>
          .
        </p>
        <Input
          type="search"
          aria-label="Find a route"
          placeholder="Find a route"
          value={search}
          onChange={(event) => setSearch(event.target.value)}
        />
      </div>
      <QueryBoundary query={useApi<ApiDocument>(DOCUMENT_PATH)} height={400}>
        {(document) => <OperationsByTag document={document} search={search.trim().toLowerCase()} />}
      </QueryBoundary>
    </>
  );
}
