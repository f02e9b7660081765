"use client";

import { type ReactNode, useState } from "react";
import { CodeBlock } from "#components/ui/code-block.tsx";
import { Dialog } from "#components/ui/dialog.tsx";
import { Form } from "./form.tsx";

interface SecretDialogProps {
  title: string;
  trigger: ReactNode;
  /** The submit button's text. */
  label: string;
  create: (values: FormData) => Promise<string>;
  /** What to do with the secret. */
  advice: string;
  children: ReactNode;
}

/** A form that shows the secret returned by `create` (an API key or a one-time link) once. */
export function SecretDialog({ title, trigger, label, create, advice, children }: SecretDialogProps) {
  const [secret, setSecret] = useState<string>();
  return (
    <Dialog title={title} trigger={trigger} onOpenChange={() => setSecret(undefined)}>
      {secret ? (
        <div role="status" className="grid gap-3">
          <p>{advice}</p>
          <CodeBlock code={secret} />
        </div>
      ) : (
        <Form label={label} action={(values) => create(values).then(setSecret)}>
          {children}
        </Form>
      )}
    </Dialog>
  );
}
