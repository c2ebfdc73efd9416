if (!window.ragjudgeListens) {
  window.ragjudgeListens = true

  // A second click can reach Streamlit as the page changes, which undoes the change or blanks a
  // dialog. So it is dropped while the first is being handled. Form.once guards the store itself.
  let last = {}
  const drop = event => {
    const button = event.target.closest(':is([role=dialog] .stButton, [class*=-submit-]) button')
    const isBusy = !document.querySelector('[data-test-script-state=notRunning]')
    if (button && button === last.button && (isBusy || 500 > event.timeStamp - last.time)) {
      event.stopPropagation()
    } else {
      last = {button, time: event.timeStamp}
    }
  }
  document.addEventListener('click', drop, true)
  document.addEventListener('input', () => { last = {} }, true)

  // A menu closes at the first of two clicks, and the second would press whatever lay under it.
  let picked
  for (const name of ['pointerdown', 'mousedown', 'pointerup', 'mouseup', 'click']) {
    window.addEventListener(name, event => {
      const {x, y, timeStamp, target} = event
      if (picked && 500 > timeStamp - picked.timeStamp && 5 > Math.hypot(x - picked.x, y - picked.y)) {
        event.stopImmediatePropagation()
        event.preventDefault()
      } else if (name === 'click' && event.detail && target.closest('[role=menuitem]')) {
        picked = event
      }
    }, true)
  }

  // Streamlit makes every change of the address a step of the history, even the next page's
  // parameters on the page being left. Here one click or key makes one step, if it leads elsewhere.
  const subject = ({pathname, searchParams: query}) => [pathname, ...['run', 'id', 'project'].map(x => query.get(x))]
  const push = history.pushState.bind(history)
  let start = new URL(location)
  for (const name of ['click', 'keydown', 'popstate']) {
    window.addEventListener(name, () => { start = new URL(location) }, true)
  }
  history.pushState = (state, title, url) => {
    const next = subject(new URL(url, location))
    if (start && subject(start).some((part, n) => part && part !== next[n])) {
      history.replaceState(history.state, title, start)
      start = null
      push(state, title, url)
    } else {
      history.replaceState(state, title, url)
    }
  }

  const PANEL = '.st-key-remarks, .st-key-rating'
  const BOXES = {n: '.stTextInput input', f: '.stMultiSelect input'}

  const focusPanel = () => {
    const panel = document.querySelector(PANEL)
    panel?.setAttribute('tabindex', -1)
    panel?.focus({preventScroll: true})
  }

  // Streamlit hears shortcuts on the document, so what stops at the body never reaches it.
  document.body.addEventListener('keydown', event => {
    const {key, target} = event
    if (event.isComposing || event.ctrlKey || event.metaKey || event.altKey) return
    // What is typed after a failure mode is a note, and would be shortcuts anywhere else.
    const isAfterMode = target.closest(PANEL) && target.matches(`${PANEL}, ${BOXES.f}`)
    const note = isAfterMode && target.closest(PANEL).querySelector(BOXES.n)
    if (key === 'Tab' && !event.shiftKey && note) {
      note.focus()
      event.preventDefault()
    }
    const isTyping = target.matches('input, textarea, [contenteditable=true]')
    if (isTyping || document.querySelector('[role=dialog]')) {
      if (key.length === 1 || key.startsWith('Arrow')) event.stopPropagation()
      // Shortcuts work again once the cursor has left the box.
      const isDone = key === 'Escape' || (key === 'Enter' && target.matches(BOXES.n))
      if (isDone && target.closest(PANEL)) focusPanel()
    } else if (key.toLowerCase() in BOXES) {
      document.querySelector(PANEL)?.querySelector(BOXES[key.toLowerCase()])?.focus()
      event.preventDefault()
    }
  })

  // Each row has controls of its own, and the focus would be lost with the last row's.
  let focused
  document.addEventListener('focusin', ({target}) => {
    const [name] = target.closest('.stElementContainer')?.className.match(/st-key-(good|bad)-/) ?? []
    focused = target.closest(PANEL) && {target, name}
  })
  let open
  new MutationObserver(() => {
    // The reader's list follows the open row.
    const listed = document.querySelector('.st-key-list-pane [data-testid=stBaseButton-primary]')
    if (listed !== open) (open = listed)?.scrollIntoView({block: 'nearest'})
    if (!focused || focused.target.isConnected || document.activeElement !== document.body) return
    const same = focused.name && document.querySelector(`[class*=${focused.name}] button`)
    same ? same.focus({preventScroll: true}) : focusPanel()
  }).observe(document.body, {childList: true, subtree: true})
}
