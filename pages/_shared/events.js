if (!window.ragjudgeListens) {
  window.ragjudgeListens = true

  // A second click in a dialog can reach Streamlit after the page has changed, which blanks the
  // window. So it is dropped while the first is being handled. Form.once guards the store itself.
  let last = {}
  const drop = event => {
    const button = event.target.closest('[role=dialog] .stButton button')
    if (!button) return
    const isBusy = !document.querySelector('[data-test-script-state=notRunning]')
    if (button === last.button && (isBusy || 500 > event.timeStamp - last.time)) {
      event.stopPropagation()
    } else {
      last = {button, time: event.timeStamp}
    }
  }
  document.addEventListener('click', drop, true)

  // The number keys rate a row only while no box has the cursor, so Enter takes it out of the note.
  document.addEventListener('keydown', ({key, target, isComposing}) => {
    if (key === 'Enter' && !isComposing && target.closest('.st-key-rating input')) target.blur()
  })
}
