// Keeps a conversation at its end until the user looks elsewhere, and from then on keeps it still.

export function scrolling(node, list) {
  let following = true;
  let lastTop = 0;
  const left = () => node.scrollHeight - node.scrollTop - node.clientHeight;

  // Also called before each change, since a scroll event comes a frame after its scroll.
  function look() {
    if (node.scrollTop < lastTop && left() > 1) following = false;
    else if (node.scrollTop > lastTop && left() < 3) following = true;
    lastTop = node.scrollTop;
  }

  function toEnd() {
    const selecting = !getSelection().isCollapsed && node.contains(getSelection().anchorNode);
    // Once the end has run away from what the user is busy with, they are looking elsewhere.
    if (selecting || list.querySelector(".editor:focus-within")) following &&= left() < 3;
    else if (following) node.scrollTop = node.scrollHeight;
    lastTop = node.scrollTop;
  }

  node.addEventListener("scroll", look);
  node.addEventListener("wheel", (event) => {
    if (event.deltaY < 0 && node.scrollTop > 0) following = false;
  }, { passive: true });
  new ResizeObserver(toEnd).observe(node);

  return {
    follow() {
      following = true;
      if (node.contains(getSelection().anchorNode)) getSelection().removeAllRanges();
      toEnd();
    },
    around(change) {
      look();
      const top = (item) => item.getBoundingClientRect().top;
      const anchor = [...list.children].findLast((item) => top(item) <= top(node)) ?? list.firstChild;
      const before = anchor && top(anchor);
      change();
      if (anchor?.isConnected && top(anchor) !== before) node.scrollTop += top(anchor) - before;
      toEnd();
    },
  };
}
