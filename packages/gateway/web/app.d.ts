// Types that the scripts share. Those of the calls are in api.d.ts.

/** What may go into an element. Strings become text, and what is false or missing is left out. */
type Child = Node | string | number | false | null | undefined | Child[];

/** A call's argument: Go reads a missing field as zero. */
type Loose<T> = T extends object ? { [K in keyof T]?: Loose<T[K]> } : T;

/** A form's fields by name. A ticked box is "on", and one that is not is missing. */
type Values = Record<string, string>;

/** A module of pages/ exports one of these. Its signal aborts when the page is left. */
type Page = (view: { args: string[]; signal: AbortSignal }) => Promise<Child>;

/** A module of forms/ exports these. Each tries its setting, and calls done if it was kept. */
type Form = (done: () => unknown) => Child | Promise<Child>;
type LaterForm = (done: () => unknown) => Promise<Child>;

interface Window {
  trustedTypes?: { createPolicy(name: string, rules: { createScriptURL(): string }): { createScriptURL(url: string): string } };
}
