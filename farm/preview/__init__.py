"""What a worker leaves for the dashboard, in a result's `preview` folder: pictures, curves and the viewer's cache."""

FOLDER = "preview"
PICTURES = POSTER, SHEET, FILM = "poster.jpg", "sheet.jpg", "film.webp"
TILE = "tile.webp"  # for a wedge's mosaic
ABOUT, MESHES = "about.json", "meshes.bin"
