import { OverridesCard } from "#components/quota/overrides-card.tsx";

export default function OverridesPage() {
  return <OverridesCard />;
}
