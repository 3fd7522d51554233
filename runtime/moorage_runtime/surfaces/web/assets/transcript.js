// The conversation: apply each frame with as few changes as it needs.

import { button, copy, counted, el, markdown } from "./dom.js";
import { emptyReply, itemNode, setThinking } from "./items.js";
import { keyed, morph, refill } from "./patch.js";
import { scrolling } from "./scrolling.js";

export function transcript(actions) {
  let items = new Map();
  let draft = newDraft();
  let settled = 0; // How many of the draft's nodes will change no more.
  const earlier = el(".earlier");
  const list = el(".items");
  const output = el("pre.live", { hidden: true });
  const doing = el("span.hint");
  const working = el(".working", { hidden: true }, el("span", { role: "img", "aria-label": "Working" }, el("i"), el("i"), el("i")), doing);
  const onclick = ({ target }) => target.matches(".copy") && copy(target.previousElementSibling.textContent, target);
  const node = el(".scroll", { tabindex: 0, role: "region", "aria-label": "Conversation", onclick },
    el(".column", {}, earlier, list, draft, output, working));
  const scroll = scrolling(node, list);

  // The reply in flight becomes its item, with whatever is selected or open in it.
  function takeDraft() {
    const taken = draft;
    taken.after((draft = newDraft()));
    settled = 0;
    return taken;
  }

  function showItems(frame) {
    const added = frame.items.filter((item) => !items.has(item.key));
    const finishing = frame.draft.fresh && items.size && added.findLast((item) => item.kind === "reply");
    let all = [...items.values(), ...frame.items];
    if (frame.whole) { // A notice is in no file, so only this page remembers it.
      all = [...frame.items];
      for (const notice of [...items.values()].filter((item) => item.passing)) {
        all.splice(all.findLastIndex((item) => item.seq < notice.seq) + 1, 0, notice);
      }
    }
    items = new Map(all.map((item) => [item.key, item]));
    const restoreSelection = savedSelection();
    keyed(list, [...items.values()].map((item) => ({
      key: item.key,
      data: item,
      build: (old) => itemNode(item, actions, item === finishing ? takeDraft() : item.kind === "call" ? old : undefined),
    })));
    restoreSelection();
  }

  function showDraft(news) {
    if (news.fresh) settled = 0;
    setThinking(draft, (text) => (news.fresh ? "" : text) + news.thinking);
    const content = markdown(news.settled);
    const count = content.childNodes.length;
    content.append(markdown(news.open));
    morph(draft.lastChild, content, settled);
    settled += count;
  }

  function showProgress({ busy, question, progress }) {
    working.hidden = !busy || Boolean(question);
    doing.textContent = progress?.label ?? "";
    output.hidden = !progress?.text;
    morph(output, el("pre", {}, progress?.text));
  }

  return {
    node,
    follow: scroll.follow,
    has: (key) => items.has(key),
    hasPrompt: (index, text) => [...items.values()].some((item) => item.index >= index && item.text === text),
    apply: (frame) => scroll.around(() => {
      if (frame.whole || frame.items.length) showItems(frame);
      if (frame.whole) {
        const label = `Show earlier (${counted(frame.earlier, "message")})`;
        refill(earlier, frame.earlier, () => frame.earlier && button("button", label, actions.showEarlier));
      }
      showDraft(frame.draft);
      showProgress(frame.head);
    }),
  };
}

function newDraft() {
  const node = emptyReply();
  node.classList.add("draft");
  return node;
}

// Moving a node drops a selection inside it. This gives the function that puts it back.
function savedSelection() {
  const { anchorNode, anchorOffset, focusNode, focusOffset, isCollapsed } = getSelection();
  const fits = (node, offset) => node.isConnected && offset <= (node.length ?? node.childNodes.length);
  return () => {
    if (isCollapsed || !fits(anchorNode, anchorOffset) || !fits(focusNode, focusOffset)) return;
    const now = getSelection();
    if (now.anchorNode === anchorNode && now.focusNode === focusNode) return;
    now.setBaseAndExtent(anchorNode, anchorOffset, focusNode, focusOffset);
  };
}
