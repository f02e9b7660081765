import type { ChannelSettings } from "./channels/schema.ts";
import type { IncidentMeasurement } from "./incidents/types.ts";
import type { Notification, NotificationRule } from "./notification.ts";
import type { Rule } from "./rules/schema.ts";
import type { Severity } from "./rules/severities.ts";
import type { Slo } from "./slos/schema.ts";
import type {
  Alert,
  AlertLabels,
  CloseReason,
  ConditionResult,
  Delivery,
  DeliveryAttempt,
  DeliveryKind,
} from "./types.ts";

declare module "#db/schema/column-types.ts" {
  interface ColumnTypes {
    alertRule: Rule;
    incidentMeasurement: IncidentMeasurement;
    slo: Slo;
    channelSettings: ChannelSettings;
    alertSeverity: Severity;
    alertLabels: AlertLabels;
    closeReason: CloseReason;
    muteReason: Alert["muted"];
    conditionResults: ConditionResult[];
    notificationRule: NotificationRule;
    deliveryKind: DeliveryKind;
    notification: Notification;
    deliveryState: Delivery["state"];
    deliveryAttempts: DeliveryAttempt[];
  }
}
