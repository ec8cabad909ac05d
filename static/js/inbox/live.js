// Keeps a socket open, whatever happens to the network.

const SILENCE_MS = 25_000; // the server speaks at least twice as often
const LONGEST_PAUSE_MS = 5000;

/** Gives a function that sends, if it can. `onDown` is called again after each failed try. */
export function connect(url, { onUp, onMessage, onDown }) {
  let socket;
  let timer;
  let failures = 0;

  function after(delay, action) {
    clearTimeout(timer);
    timer = setTimeout(action, delay);
  }

  function abandon() {
    if (!socket) return;
    Object.assign(socket, { onopen: null, onmessage: null, onclose: null }).close();
    socket = null;
  }

  function drop() {
    abandon();
    failures += 1;
    after(Math.min(250 * 2 ** failures, LONGEST_PAUSE_MS) * (0.5 + Math.random() / 2), open);
    onDown();
  }

  function open() {
    abandon();
    socket = new WebSocket(url);
    socket.onopen = onUp;
    socket.onclose = drop;
    socket.onmessage = ({ data }) => {
      failures = 0;
      after(SILENCE_MS, drop);
      onMessage(JSON.parse(data));
    };
    after(SILENCE_MS, drop);
  }

  addEventListener("offline", drop);
  addEventListener("online", open);
  open();
  return (message) => socket?.readyState === WebSocket.OPEN && socket.send(JSON.stringify(message));
}
