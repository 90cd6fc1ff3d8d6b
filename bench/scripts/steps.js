// The `steps` row for k6. steps.yaml does the same for plimsoll.
import http from 'k6/http';

// Only the response that holds the token is kept, as k6 advises for speed.
export const options = { noCookiesReset: true, discardResponseBodies: true };
const base = __ENV.BASE;

export default function () {
  http.get(`${base}/login`);
  const token = http.get(`${base}/form`, { responseType: 'text' }).json('token');
  http.post(`${base}/vote`, { choice: 'first' }, { headers: { 'X-Token': token } });
}
