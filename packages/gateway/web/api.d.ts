// The part of packages/api that the page uses.

interface Model { api: string; url: string; name: string; embedding?: string; context: number }
interface Tokens { cap: number; today: { counted: number } }

interface ToolCall { id: string; name: string; arguments: string }
interface Message {
  id: number;
  role: string;
  time: string;
  text?: string;
  calls?: ToolCall[];
  call_id?: string;
  failed?: boolean;
  notice?: boolean;
}
interface ChatState { tasks: string[] | null; draft?: string; steps?: { tool: string; detail?: string }[] }
interface ChatEvent { message?: Message; text?: string; state?: ChatState }

interface Card {
  id: string;
  kind: string;
  title?: string;
  request?: string;
  class: string;
  via: string;
  destination: string;
  summary: string;
  content?: string;
  size: number;
  partial?: boolean;
  sources: string[] | null;
  reason: string;
  warnings?: string[];
  lifetimes: string[];
  purpose?: string;
  waiting: number;
}

type None = Record<string, never>;

/** Each call's argument and result. */
interface Calls {
  "gateway/login": [{ code: string }, { token: string }];
  "gateway/logout": [None, None];
  "model/get": [None, Model];
  "model/set": [Model & { key: string }, Model];
  "model/usage": [None, Tokens];
  "model/cap": [number, Tokens];
  "store/chat.send": [{ text: string; key: string }, Message];
  "store/chat.history": [{ before?: number; limit: number }, Message[] | null];
  "store/chat.stop": [None, number];
  "sentinel/cards": [None, Card[] | null];
  "sentinel/cards.answer": [{ id: string; allow: boolean; for?: string }, None];
  "sentinel/pause": [boolean, None];
  "sentinel/paused": [None, boolean];
}

/** Each stream's argument and event. */
interface Streams {
  "store/chat.watch": [{ after: number }, ChatEvent];
  "sentinel/cards.watch": [None, Card[] | null];
}
