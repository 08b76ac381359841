// What outlives a page: the visitor's key, the stored parts of their state, and whatever they have typed and not yet sent.
// All tabs share it. Where the browser blocks storage, it lasts as long as the page.

function storageIn(area) {
  const fallback = new Map();
  return {
    get(name) {
      try {
        return JSON.parse(window[area].getItem(`cortex 1 ${name}`)) ?? fallback.get(name);
      } catch {
        return fallback.get(name);
      }
    },
    set(name, value) {
      try {
        window[area].setItem(`cortex 1 ${name}`, JSON.stringify(value));
      } catch {
        fallback.set(name, value);
      }
    },
  };
}

const stored = storageIn("localStorage");
const storedInTab = storageIn("sessionStorage");

const KEY_BYTES = 18;
const inHex = (byte) => byte.toString(16).padStart(2, "0");
const randomKey = () => Array.from(crypto.getRandomValues(new Uint8Array(KEY_BYTES)), inHex).join("");
const tab = randomKey();
const visitor = (() => {
  try {
    return (localStorage.cortexVisitor ??= randomKey());
  } catch {
    return randomKey();
  }
})();

function browserData() {
  return Object.fromEntries(SETTINGS.stored.map((name) => [name, stored.get(name)]).filter(([, value]) => value));
}

// Applies what the server changed, item by item, since another tab may have changed other items meanwhile.
function keepBrowserData(sent, answered) {
  const texts = (value) => (Array.isArray(value) ? value : Object.entries(value ?? {})).map((item) => JSON.stringify(item));
  for (const name of SETTINGS.stored) {
    const [before, after, now] = [sent[name], answered[name], stored.get(name)].map(texts);
    if (before.join() === after.join()) continue;
    const kept = after.filter((item) => now.includes(item) || !before.includes(item));
    const items = [...new Set([...kept, ...now.filter((item) => !before.includes(item))])].map((item) => JSON.parse(item));
    stored.set(name, Array.isArray(answered[name]) ? items : Object.fromEntries(items));
  }
}

// A draft is {value, base}: what is typed into a field with data-draft, and what the field held before that.
// A field with data-brief, like the search box, has one only until it is sent, and only in this tab.
const MAX_DRAFTS = 200;
const tabDrafts = new Map();
const valueOf = (field) => (field.type === "checkbox" ? field.checked : field.value);
const isBrief = (field) => "brief" in field.dataset;

const drafts = {
  get(field) {
    const key = field.dataset.draft;
    return tabDrafts.get(key) ?? (isBrief(field) ? undefined : stored.get("drafts")?.[key]);
  },
  put(field, draft) {
    const key = field.dataset.draft;
    tabDrafts.delete(key);
    if (isBrief(field)) return draft && tabDrafts.set(key, { ...draft, brief: true });
    const others = Object.entries(stored.get("drafts") ?? {}).filter(([other]) => other !== key);
    stored.set("drafts", Object.fromEntries([...others.slice(-MAX_DRAFTS), ...(draft ? [[key, draft]] : [])]));
    // This tab's copy comes first, so that typing in another tab never rewrites a field here.
    if (draft) tabDrafts.set(key, draft);
  },
  typed(field) {
    this.put(field, { value: valueOf(field), base: this.base(field) });
  },
  base(field) {
    return this.get(field)?.base ?? field.dataset.served ?? "";
  },
  // The server has taken `value`. A field that is still being typed in keeps its very text until it is left.
  sent(field, value) {
    const draft = this.get(field);
    if (!draft) return;
    if (draft.value !== value) return this.put(field, { value: draft.value, base: value });
    this.put(field, null);
    const settled = { value, base: value, settled: true, brief: isBrief(field) };
    if (field === document.activeElement) tabDrafts.set(field.dataset.draft, settled);
  },
  isUnsent(field) {
    const draft = this.get(field);
    return Boolean(draft) && draft.value !== draft.base;
  },
  forgetSettled() {
    const active = document.activeElement?.dataset?.draft;
    for (const [key, draft] of tabDrafts) if (draft.settled && key !== active) tabDrafts.delete(key);
  },
};
