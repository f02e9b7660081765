/** The mark is a ship's load line. */
export function Logo() {
  return (
    <span className="inline-flex items-center gap-2 font-semibold text-[15px] tracking-tight">
      <svg aria-hidden="true" viewBox="0 0 24 24" className="size-5 fill-none stroke-[2.6] stroke-accent">
        <circle cx="12" cy="12" r="7" />
        <path d="M1.5 12h21" strokeLinecap="round" />
      </svg>
      Loadline
    </span>
  );
}
