"""The dashboard's web server."""

from collections.abc import Awaitable, Callable
from pathlib import PurePath
from typing import Annotated, Any

from fastapi import Body, FastAPI, HTTPException, Request, Response
from fastapi.responses import FileResponse, HTMLResponse, JSONResponse
from fastapi.staticfiles import StaticFiles

from farm.dashboard import media
from farm.dashboard.access import Access
from farm.dashboard.pages import STATIC, Pages
from farm.dashboard.results_index import IndexLoader, slug
from farm.errors import FarmError
from farm.results.films import stored_films
from farm.results.sim_result import SimResult
from farm.results.waivers import Waivers
from farm.store.result_store import Store

HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",  # the viewer's data is scripts, which any site could load otherwise
    "Referrer-Policy": "same-origin",
}
IMMUTABLE = {"Cache-Control": "private, max-age=31536000, immutable"}  # what a key names never changes


def create_app(store: Store, access: Access) -> FastAPI:
    app, loader = FastAPI(openapi_url=None), IndexLoader(store)
    latest = Pages(loader.current(), served=True)

    def pages() -> Pages:
        nonlocal latest
        if (index := loader.current()) is not latest.index:
            latest = Pages(index, served=True)
        return latest

    def sim_at(name: str) -> SimResult:
        if (sim := pages().index.by_slug.get(name)) is None:
            raise HTTPException(404, "This folder has no such sim.")
        return sim

    @app.middleware("http")
    async def guard(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
        if not (refusal := access.refusal(request)):
            access.remember(request, response := await answer(request))
        elif refusal.status == 401 and "text/html" in request.headers.get("accept", ""):
            root = "../" * (request.scope["path"].count("/") - 1)
            response = HTMLResponse(latest.locked(root, request.query_params.multi_items()), 401)
        else:
            response = JSONResponse({"detail": refusal.message}, refusal.status)
        response.headers.update(HEADERS)
        response.headers.setdefault("Cache-Control", "no-cache")
        return response

    @app.exception_handler(404)
    def missing(request: Request, error: Any) -> Response:
        if request.method == "GET":
            return HTMLResponse(pages().missing("/", error.detail), 404)
        return JSONResponse({"detail": error.detail}, 404)

    @app.exception_handler(FarmError)
    def refused(_: Request, error: FarmError) -> Response:
        return JSONResponse({"detail": str(error)}, 409)

    @app.get("/", response_class=HTMLResponse)
    @app.get("/index.html", response_class=HTMLResponse)
    def overview() -> str:
        return pages().overview()

    @app.get("/grid.html", response_class=HTMLResponse)
    def grid() -> str:
        return pages().grid()

    @app.get("/sim/{name}.html", response_class=HTMLResponse)
    def sim(name: str) -> str:
        return pages().sim(sim_at(name))

    @app.get("/garment/{name}.html", response_class=HTMLResponse)
    def garment(name: str) -> str:
        if not (named := [each for each in pages().index.garments if slug(each) == name]):
            raise HTTPException(404, "No sim of this folder wears such a garment.")
        return pages().garment(named[0])

    @app.get("/wedge/{name}")
    def wedge(name: str) -> Response:
        now = pages()
        for each in now.index.wedges:
            if name == f"{slug(each)}.html":
                return HTMLResponse(now.wedge(each))
            for file in now.mosaics(each).values() if name.startswith(slug(each)) else ():
                if file.name == name:
                    return FileResponse(file, headers=IMMUTABLE)
        raise HTTPException(404, "This folder has no such wedge.")

    @app.get("/film/{key}/{name}")
    def film(key: str, name: str) -> Response:
        if (file := store.folder("film", key) / name) in stored_films(store).values() and media.inside(store, file):
            return FileResponse(file, media_type="video/mp4", headers=IMMUTABLE)
        raise HTTPException(404, "That film is not stored. It may have been pruned.")

    @app.get("/version")
    def version() -> str:
        """Changes whenever the pages would."""
        return pages().index.version

    @app.put("/waivers/{name}", status_code=204)
    def waive(name: str, reason: Annotated[str, Body(embed=True)]) -> None:
        Waivers(store).grant(sim_at(name), reason)

    @app.delete("/waivers/{name}", status_code=204)
    def withdraw(name: str) -> None:
        Waivers(store).withdraw(sim_at(name).id)

    @app.get("/media/{key}/{name}")
    def file(key: str, name: str) -> Response:
        if (kind := media.PICTURE_TYPES.get(PurePath(name).suffix)) and (contents := media.picture(store, key, name)):
            return Response(contents, media_type=kind, headers=IMMUTABLE)
        if name.endswith(".js") and (path := media.preview_file(store, key, name.removesuffix(".js"))):
            return Response(media.as_script(key, path), media_type="text/javascript", headers=IMMUTABLE)
        if path := media.stored_file(store, key, name):
            return FileResponse(path, media_type="application/octet-stream", filename=name)
        raise HTTPException(404, "That file is not stored. It may have been pruned.")

    app.mount("/static", StaticFiles(directory=STATIC))
    return app
