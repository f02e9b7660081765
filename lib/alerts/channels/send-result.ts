export const SEND_TIMEOUT_MS = 15_000;

export interface SendFailure {
  ok: false;
  result: string;
  /** The request may have been processed, as after a timeout. Otherwise the receiver is known not to have it. */
  mayHaveArrived?: boolean;
  /** After a partial success, the recipients that can be retried. Empty if the others were rejected permanently. */
  pendingRecipients?: string[];
  retryAfterMs?: number;
  /** The receiver reports that the address no longer exists. */
  disable?: boolean;
}

/** The result of one send attempt. The outbox retries every failure, because a credential or address can be repaired. */
export type SendResult = { ok: true; result: string } | SendFailure;
