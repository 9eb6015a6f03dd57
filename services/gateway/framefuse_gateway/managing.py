"""The gateway's methods for a token that may manage."""

import hashlib
from collections.abc import Callable, Iterator
from functools import partial

from google.protobuf.message import Message

from framefuse import names
from framefuse.catalog import notes
from framefuse.errors import UsageError
from framefuse.names import Source
from framefuse_api.v1 import gateway_pb2 as pb
from framefuse_gateway import paging, uploads
from framefuse_gateway.serving import Context, Serving
from framefuse_server.guard import CALLER
from framefuse_wire import results
from framefuse_wire.channels import MOST_PICTURES

_REMEMBERED_SECONDS = 24 * 3600.0


class Managing(Serving):
    def AddReference(self, request: pb.AddReferenceRequest, context: Context) -> pb.AddReferenceResponse:
        return self._add(request, uploads.source_of(request, self._limits), context)

    def UploadReference(
        self, request_iterator: Iterator[pb.UploadReferenceRequest], context: Context
    ) -> pb.UploadReferenceResponse:
        with uploads.streamed(request_iterator, self._limits) as (start, source):
            return pb.UploadReferenceResponse(added=self._add(start, source, context))

    def GetReference(self, request: pb.GetReferenceRequest, context: Context) -> pb.GetReferenceResponse:
        with self._served(context) as catalog:
            return pb.GetReferenceResponse(reference=results.write_reference(catalog.get(request.id)))

    def ListReferences(self, request: pb.ListReferencesRequest, context: Context) -> pb.ListReferencesResponse:
        size, response = paging.size_of(request.page_size), pb.ListReferencesResponse()
        after = paging.read_token(request.page_token, str)[0] if request.page_token else request.after
        with self._served(context) as catalog:
            page = catalog.page(size, after=after or None, collection=request.collection or None, labels=request.labels)
        listed = map(results.write_reference, page)
        response.next_page_token = paging.fill(listed, size, response.references, lambda each: each.id)
        return response

    def UpdateReferences(self, request: pb.UpdateReferencesRequest, context: Context) -> pb.UpdateReferencesResponse:
        if not request.HasField("enabled"):
            raise UsageError("the request must say whether the references are to be enabled")
        with self._served(context) as catalog:
            change = catalog.enable if request.enabled else catalog.disable
            return self._once(request.request_id, pb.UpdateReferencesResponse, lambda: change(*request.ids))

    def DeleteReferences(self, request: pb.DeleteReferencesRequest, context: Context) -> pb.DeleteReferencesResponse:
        with self._served(context) as catalog:
            return self._once(request.request_id, pb.DeleteReferencesResponse, lambda: catalog.remove(*request.ids))

    def SetReferenceTerms(self, request: pb.SetReferenceTermsRequest, context: Context) -> pb.SetReferenceTermsResponse:
        excluded = results.read_spans(request.excluded.ranges) if request.HasField("excluded") else None
        uploaders = list(request.uploaders.names) if request.HasField("uploaders") else None

        def change() -> pb.SetReferenceTermsResponse:
            with self._served(context) as catalog:
                reference = catalog.set_terms(request.id, excluded=excluded, uploaders=uploaders)
            return pb.SetReferenceTermsResponse(reference=results.write_reference(reference))

        return self._once(request.request_id, pb.SetReferenceTermsResponse, change)

    def GetReferencePictures(
        self, request: pb.GetReferencePicturesRequest, context: Context
    ) -> pb.GetReferencePicturesResponse:
        if len(request.times) > MOST_PICTURES:
            raise UsageError(f"a call can ask for {MOST_PICTURES} pictures at most")
        with self._served(context) as catalog:
            return pb.GetReferencePicturesResponse(pictures=catalog.pictures(request.id, list(request.times)))

    def Dismiss(self, request: pb.DismissRequest, context: Context) -> pb.DismissResponse:
        with self._served(context) as catalog:
            change = partial(catalog.dismiss, request.digest, request.id, undo=request.undo)
            return self._once(request.request_id, pb.DismissResponse, change)

    def GetPolicy(self, request: pb.GetPolicyRequest, context: Context) -> pb.GetPolicyResponse:
        with self._served(context) as catalog:
            return pb.GetPolicyResponse(rules=map(results.write_rule, catalog.policy(request.collection)))

    def SetPolicy(self, request: pb.SetPolicyRequest, context: Context) -> pb.SetPolicyResponse:
        with self._served(context) as catalog:
            change = partial(catalog.set_policy, request.collection, list(map(results.read_rule, request.rules)))
            return self._once(request.request_id, pb.SetPolicyResponse, change)

    def ListLog(self, request: pb.ListLogRequest, context: Context) -> pb.ListLogResponse:
        size, response = paging.size_of(request.page_size), pb.ListLogResponse()
        after = paging.read_token(request.page_token, int)[0] if request.page_token else request.after
        with self._served(context) as catalog:
            listed = map(results.write_entry, catalog.log(min(max(after, 0), 1 << 62)))
            response.next_page_token = paging.fill(listed, size, response.entries, lambda each: each.number)
        return response

    def _add(self, request: pb.AddReferenceRequest, source: Source, context: Context) -> pb.AddReferenceResponse:
        def add() -> pb.AddReferenceResponse:
            collection = request.collection or names.DEFAULT_COLLECTION
            with self._served(context) as catalog:
                added = catalog.add(
                    source,
                    request.id or None,
                    collection=collection,
                    labels=request.labels,
                    replace=request.replace,
                    check=not request.skip_check,
                )
            return results.write_added(added)

        return self._once(request.request_id, pb.AddReferenceResponse, add)

    def _once[Answer: Message](
        self, request_id: str, kind: type[Answer], change: Callable[[], Answer | None]
    ) -> Answer:
        """AIP-155."""
        database = self._catalog.store.database
        key = "answer " + hashlib.sha256(repr((CALLER.get().name, kind.__name__, request_id)).encode()).hexdigest()
        if request_id and (known := notes.read(database, [key])):
            return kind.FromString(known[key])
        answer = change() or kind()
        if request_id:
            notes.claim(database, key, answer.SerializeToString(), _REMEMBERED_SECONDS)
        return answer
