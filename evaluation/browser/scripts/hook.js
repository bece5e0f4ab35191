// Starts a script that reports through one of Playwright's bindings. Both write JSON, which fails on a page that replaces
// `JSON.stringify` or gives arrays a `toJSON`, as Prototype does. So those changes are undone for the length of each call.
(binding, start) => {
  const { getOwnPropertyDescriptor, defineProperty } = Reflect, json = JSON, { stringify } = JSON;
  const lists = Array.prototype, objects = Object.prototype;

  function setting(owner, name, value, call) {
    const found = getOwnPropertyDescriptor(owner, name);
    if (found?.value === value || !defineProperty(owner, name, { value })) return call();
    try {
      return call();
    } finally {
      defineProperty(owner, name, found);
    }
  }
  const plainly = (call) => (given) =>
    setting(json, "stringify", stringify, () => setting(lists, "toJSON", undefined, () => setting(objects, "toJSON", undefined, () => call(given))));

  if (window[binding]) window[binding] = plainly(window[binding]);
  start({ stringify: plainly(stringify) }, Symbol);
}
