/** What can go wrong between an agent and an MCP server, each as a story tells it after the tool's name. */
const tellings = {
  'error result': 'gives an error result',
  'protocol error': 'throws',
  'status 500': 'gets a 500 from its server',
  'session lost': 'gets a 404, because its server has lost the session',
  reset: 'loses its reply to a reset connection',
  // It is back at once, as under a supervisor, and knows no session.
  death: 'gets no reply, because its server dies and is started again',
}

/** Thrown by a `Runner`, to make the stand-in fail a call in this way. */
export class ServerFault extends Error {
  readonly how: keyof typeof tellings
  readonly telling: string

  constructor(how: keyof typeof tellings, message: string) {
    super(message)
    this.how = how
    this.telling = tellings[how]
  }
}
