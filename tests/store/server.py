"""Qdrant's REST API on loopback: qdrant-client's local mode, behind the rules of a server that local mode forgives.

It is not Qdrant. It shows that requests survive JSON, stay under the size limit, carry the key, wait for their
writes and filter only on indexed fields, as strict mode demands; and it lets a test fail or interleave any request.
"""

import json
import socket
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

from pydantic_core import to_json
from qdrant_client import models
from qdrant_client.local.qdrant_local import QdrantLocal

REQUEST_BYTES = 32 * 1024 * 1024
READS = {"POST points", "POST points/scroll", "POST points/count", "POST points/query/batch"}


class Refusal(Exception):
    """Its arguments are the status and the message."""


class Server:
    def __init__(self, key=None, read_only_key=None, tls=None):
        self.engine, self.indexes, self.requests = QdrantLocal(":memory:"), {}, []
        self.key, self.read_only_key, self.tls = key, read_only_key, tls
        # Called with (route, collection) before each write. It may raise Refusal.
        self.before_write = lambda route, collection: None
        self._lock, self._port, self._sockets = threading.RLock(), 0, set()
        self.start()
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self._port}"

    def start(self):
        self._http = _Http(("127.0.0.1", self._port), _Handler)
        if self.tls:
            self._http.socket = self.tls.wrap_socket(self._http.socket, server_side=True)
        self._http.qdrant, self._port = self, self._http.server_port
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()

    def stop(self):
        self._http.stopped = True
        self._http.shutdown()
        self._http.server_close()
        for connection in list(self._sockets):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def answer(self, method, target, key, data):
        parts = urlsplit(target)
        _, _, name, *rest = map(unquote, parts.path.split("/"))
        route = f"{method} {'/'.join(rest)}".strip()
        if self.key and key != self.key and not (key and key == self.read_only_key and route in READS):
            raise Refusal(403 if key and key == self.read_only_key else 401, "Invalid API key or rights")
        if len(data) > REQUEST_BYTES:
            raise Refusal(400, "JSON payload is larger than allowed")
        body = json.loads(data or "{}")
        self.requests.append((route, name, parts.query, body))
        if route not in READS:
            if rest and parse_qs(parts.query).get("wait") != ["true"]:
                raise Refusal(400, "this write would return before it is applied")
            self.before_write(route, name)
        with self._lock:
            exists = self.engine.collection_exists(name)
            if route == "PUT" and exists:
                raise Refusal(409, f"Collection `{name}` already exists!")
            if route not in ("PUT", "DELETE") and not exists:
                raise Refusal(404, f"Collection `{name}` doesn't exist!")
            self._check_indexed(name, body)
            try:
                return self._run(route, name, body)
            except KeyError as error:
                raise Refusal(404, f"No point with id {error} found") from None
            except (ValueError, AssertionError) as error:
                raise Refusal(400, str(error)) from None

    def _check_indexed(self, name, value):
        if isinstance(value, dict) and "key" in value:
            index = self.indexes.get((name, value["key"]), {})
            if not index.get("range" if "range" in value else "lookup"):
                raise Refusal(400, f"Index required but not found for {value['key']!r}")
        inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
        for item in inner:
            if not isinstance(item, float | int | str):
                self._check_indexed(name, item)

    def _run(self, route, name, body):
        engine = self.engine
        match route.split("/") if route.startswith("PUT vectors/") else route:
            case "PUT":
                asked = models.CreateCollection(**body)
                return engine.create_collection(name, asked.vectors, sparse_vectors_config=asked.sparse_vectors)
            case "PATCH":
                return engine.update_collection(name, vectors_config=models.UpdateCollection(**body).vectors)
            case "DELETE":
                self.indexes = {key: index for key, index in self.indexes.items() if key[0] != name}
                return engine.delete_collection(name)
            case "PUT index":
                self.indexes[name, body["field_name"]] = body["field_schema"]
                return {"operation_id": 0, "status": "completed"}
            case [_, vector]:
                return engine.create_vector_name(name, vector, models.DenseVectorNameConfig(**body))
            case "PUT points":
                asked = models.PointsList(**body)
                return engine.upsert(
                    name, asked.points, update_filter=asked.update_filter, update_mode=asked.update_mode
                )
            case "PUT points/vectors":
                return engine.update_vectors(name, models.UpdateVectors(**body).points)
            case "POST points/payload":
                asked = models.SetPayload(**body)
                return engine.set_payload(name, asked.payload, asked.points or asked.filter)
            case "POST points/batch":
                return engine.batch_update_points(name, models.UpdateOperations(**body).operations)
            case "POST points/delete":
                return engine.delete(name, models.FilterSelector(**body))
            case "POST points":
                return engine.retrieve(name, models.PointRequest(**body).ids)
            case "POST points/scroll":
                asked = models.ScrollRequest(**body)
                page = engine.scroll(
                    name, asked.filter, asked.limit, offset=asked.offset, with_payload=asked.with_payload
                )
                return {"points": page[0], "next_page_offset": page[1]}
            case "POST points/count":
                return engine.count(name)
            case "POST points/query/batch":
                searches = models.QueryRequestBatch(**body).searches
                return engine.query_batch_points(name, [s.model_copy(update={"params": None}) for s in searches])
        raise Refusal(405, f"no route {route}")

    def collections(self):
        with self._lock:
            return [collection.name for collection in self.engine.get_collections().collections]

    def contents(self):
        """Every payload that is stored, as one text."""
        with self._lock:
            names = self.collections()
            return json.dumps([point.payload for name in names for point in self.engine.scroll(name, limit=10**6)[0]])


class _Http(ThreadingHTTPServer):
    request_queue_size = 128
    stopped = False


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        qdrant = self.server.qdrant
        qdrant._sockets.add(self.connection)
        # A connection that was accepted just before the stop.
        if self.server.stopped:
            self.close_connection = True
            return
        data = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        try:
            result = qdrant.answer(self.command, self.path, self.headers.get("api-key"), data)
            status, answer = 200, {"result": result, "status": "ok", "time": 0.0}
        except Refusal as refusal:
            status, answer = refusal.args[0], {"status": {"error": refusal.args[1]}}
        reply = to_json(answer)
        self.send_response(status)
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    do_PUT = do_PATCH = do_DELETE = do_POST

    def log_message(self, *_):
        pass
