// Streamlit shows that a script runs only once the server says so, which is too late to wait on.
// So its socket is watched, from the request for a run until the end of that run.
(() => {
  const RERUN_REQUEST = 11, RUN_BEGINS = 4, RUN_ENDS = 6, ENDS_FOR_RERUN = 2
  const UNANSWERED_MS = 3000  // The server ignores a request for a fragment that is gone.
  const script = window.script = {requests: 0, askedAt: null, isRunning: false, clickedAt: 0}
  addEventListener('click', () => { script.clickedAt = performance.now() }, true)

  // The top-level fields of a protobuf message, with the value of each that is a number.
  const fields = bytes => {
    const found = new Map()
    let at = 0
    const varint = () => {
      for (let value = 0, scale = 1; ; scale *= 128) {
        value += (bytes[at] & 127) * scale
        if (!(bytes[at++] & 128)) return value
      }
    }
    while (at < bytes.length) {
      const tag = varint(), value = varint()
      found.set(tag >> 3, value)
      if ((tag & 7) === 2) at += value
    }
    return found
  }

  const receive = ({data}) => {
    const message = fields(new Uint8Array(data))
    if (message.has(RUN_BEGINS)) Object.assign(script, {askedAt: null, isRunning: true})
    if (message.has(RUN_ENDS)) script.isRunning = message.get(RUN_ENDS) === ENDS_FOR_RERUN
  }

  const send = WebSocket.prototype.send
  WebSocket.prototype.send = function (bytes) {
    this.addEventListener('message', receive)
    if (fields(bytes).has(RERUN_REQUEST)) {
      script.requests += 1
      script.askedAt = performance.now()
    }
    send.call(this, bytes)
  }

  script.isDrawn = () =>
    (script.askedAt === null || performance.now() - script.askedAt > UNANSWERED_MS) &&
    !script.isRunning &&
    document.querySelector('[data-testid=stApp][data-test-script-state=notRunning]') &&
    !document.querySelector('[data-testid=stSkeleton]')
})()
