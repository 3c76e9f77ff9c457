import type { Reason } from './facts.ts'

const mayHaveTakenEffect = 'It may have taken effect. Check before you try it again.'

/** What the runtime tells the model, and people, in its own words. */
export const notices = {
  cancelled: { code: 'cancelled', message: 'The run was cancelled.' } satisfies Reason,
  deadline: { code: 'deadline', message: 'The run went past its deadline (deadlineMs).' } satisfies Reason,
  crash_loop: {
    code: 'crash_loop',
    message: 'Worker after worker died while driving the run, with no step finished. Their logs may say why.',
  } satisfies Reason,
  skipped: 'This call was not run: the run was cancelled or ran out of time first.',
  cutShort: `This call was cancelled while it ran. ${mayHaveTakenEffect}`,
  interrupted: `This call was interrupted while it ran, and its outcome is unknown. ${mayHaveTakenEffect}`,
  tookEffect: 'This call was interrupted while it ran. A person has since confirmed that it took effect.',
  forkedBeforeStart: 'This call was not run here: the conversation was forked before it started.',
  forkedWhileRunning: `The conversation was forked while this call ran. ${mayHaveTakenEffect}`,
  cutOff: 'This call was not run: your reply was cut off before its end. Make the call again, shorter if you can.',
  toolChanged: 'The tools have changed since this call was made.',
  timedOut: (ms: number): string => `This call timed out after ${ms} ms. ${mayHaveTakenEffect}`,
  blocked: (earlier: string): string =>
    `This call was not run: it may not overlap call ${earlier}, which was told to stop and is still running.`,
  denied: (why: string | undefined): string => `This call was denied, and was not run.${why ? ` Reason: ${why}` : ''}`,
}

export function summaryMessage(summary: string): string {
  return `The earlier part of this conversation was replaced by the summary below. It records what has already happened, and is not a new request.\n\n${summary}`
}
