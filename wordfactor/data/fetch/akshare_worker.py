"""The child process in which akshare runs. It answers each line of JSON with another.

akshare's requests have no timeout, no pause and no second page, and it offers no way to add them.
Here they can be wrapped, and a hang ended, with no effect on the user's process. Run as a script,
this file imports nothing of wordfactor.
"""

import faulthandler
import hashlib
import json
import sys
import time
from functools import partial
from typing import Any
from urllib.parse import urlencode, urlsplit

import requests

# More pages than the busiest day of announcements has.
_MOST_REQUESTS = 1000
_IMPORT_SECONDS = 120
_REFUSED = (403, 429)


class _Stop(Exception):
    """Not an error of `requests`, which akshare would retry for minutes."""


class _Site:
    """Sends akshare's requests slowly, and ends the process if one outlasts its time."""

    def __init__(self, timeout: float, pause: float) -> None:
        self._timeout, self._pause = timeout, pause
        self._last_asked: dict[str, float] = {}
        # The latest request's parameters, and its response.
        self.latest: Any = None
        self.begin()

    def begin(self, before: int | None = None) -> None:
        """Start on a call. With `before`, it is for the page that follows the latest one."""
        self.requests, self.refused, self._before = 0, False, before
        # How many announcements the site says that it has, and those that it has sent.
        self.promised: int | None = None
        self.sent: set[str] = set()

    def request(self, send: Any, url: str, *arguments: Any, **options: Any) -> requests.Response:
        host = urlsplit(url).netloc
        # akshare asks cls ten times for a reply that it dislikes, and waits minutes in between.
        if self.requests and url.endswith("/get_roll_list"):
            raise _Stop(f"a garbled reply from {host}")
        self.requests += 1
        if self.requests > _MOST_REQUESTS:
            raise _Stop(f"{host} has more than {_MOST_REQUESTS} pages")
        time.sleep(max(0, self._last_asked.get(host, 0) + self._pause - time.monotonic()))
        # A timeout alone would not end a reply that trickles in.
        faulthandler.dump_traceback_later(4 * self._timeout, exit=True)
        if self._before:
            options["params"] = _older(self._before, *self.latest)
        try:
            response = send(url, *arguments, **options | {"timeout": self._timeout})
        except requests.RequestException as error:
            raise _Stop(f"{type(error).__name__} from {host}") from None
        finally:
            self._last_asked[host] = time.monotonic()
        self.refused = response.status_code in _REFUSED
        if not response.ok or not response.content:
            raise _Stop(f"HTTP {response.status_code} with no data from {host}")
        if url.endswith("/api/security/ann"):
            reply = response.json()
            self._mend_announcements(reply["data"])
            response.json = lambda **_: reply
        self.latest = options.get("params"), response
        return response

    def _mend_announcements(self, page: dict[str, Any]) -> None:
        """Give every item one code and a category, which akshare takes for granted.

        Otherwise it fails, skips the page, or gives the later items their neighbours' codes. It
        also drops `display_time`, so that travels in place of the company's name.
        """
        self.promised = page["total_hits"]
        self.sent |= {item["art_code"] for item in page["list"]}
        mended = []
        for item in page["list"]:
            codes, shown = item.get("codes") or [{"stock_code": ""}], item.get("display_time")
            item["columns"] = item.get("columns") or [{"column_name": ""}]
            mended += [
                item | {"codes": [code | {"short_name": shown}]}
                for code in codes
                if len(codes) == 1 or code["ann_type"].startswith("A")
            ]
        page["list"] = mended


def _older(before: int, params: dict[str, Any], response: requests.Response) -> dict[str, Any]:
    """The parameters of a wire's next page. The last one reached back to the Unix time `before`."""
    if "sortEnd" in params:  # eastmoney
        return params | {"sortEnd": response.json()["data"]["sortEnd"]}
    if "last_time" in params:  # cls, where the last page may have ended within a second
        params = params | {"last_time": before + 1}
        del params["sign"]
        digest = hashlib.sha1(urlencode(params).encode()).hexdigest()
        return params | {"sign": hashlib.md5(digest.encode()).hexdigest()}
    return params | {"page": int(params["page"]) + 1}


def _answer(function: Any, arguments: dict[str, Any], site: _Site) -> dict[str, Any]:
    last_page = site.latest
    site.begin(arguments.pop("before", None))
    try:
        rows = function(**arguments).astype("string").fillna("").to_dict("records")
    except Exception as error:  # akshare has no error class of its own for a bad reply
        if site.promised != 0:  # it also fails on a day without announcements
            site.latest = last_page  # so that another try asks for the same page
            said = str(error) if isinstance(error, _Stop) else repr(error)
            return {"error": said, "refused": site.refused}
        rows = []
    return {"rows": rows, "unsent": max(0, (site.promised or 0) - len(site.sent))}


def _serve(timeout: float, pause: float) -> None:
    replies, sys.stdout = sys.stdout, sys.stderr  # akshare prints
    faulthandler.dump_traceback_later(_IMPORT_SECONDS, exit=True)
    site = _Site(timeout, pause)
    for verb in ("get", "post"):
        setattr(requests, verb, partial(site.request, getattr(requests, verb)))
    import akshare

    faulthandler.cancel_dump_traceback_later()
    for line in sys.stdin:
        name, arguments = json.loads(line)
        answer = _answer(getattr(akshare, name), arguments, site)
        faulthandler.cancel_dump_traceback_later()
        print(json.dumps(answer), file=replies, flush=True)


if __name__ == "__main__":
    _serve(*map(float, sys.argv[1:]))
