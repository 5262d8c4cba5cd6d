"""Draws the icon and the sample picture into resources/: python build/artwork.py"""

import math
import os
import random

import numpy as np
from PIL import Image, ImageQt
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import (
    QColor,
    QFont,
    QGuiApplication,
    QImage,
    QLinearGradient,
    QPainter,
    QPainterPath,
    QPen,
    QPolygonF,
)

from lbnet.files import RESOURCES
from lbnet.images.resample import resize

SIDE = 288  # of the sample; the drawing's coordinates are its pixels
OVERSAMPLING = 8
HORIZON = 168
INK, CREAM, RED, GOLD = "#1d2147", "#fff4dc", "#dc4437", "#ffd27a"


def canvas(side: int, scale: float) -> tuple[QImage, QPainter]:
    image = QImage(side, side, QImage.Format.Format_ARGB32_Premultiplied)
    image.fill(Qt.GlobalColor.transparent)
    painter = QPainter(image)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.scale(scale, scale)
    return image, painter


def gradient(top: float, bottom: float, *colours: str) -> QLinearGradient:
    fill = QLinearGradient(0, top, 0, bottom)
    for index, name in enumerate(colours):
        fill.setColorAt(index / (len(colours) - 1), QColor(name))
    return fill


def outline(*points: tuple[float, float]) -> QPainterPath:
    path = QPainterPath()
    path.addPolygon(QPolygonF([QPointF(*point) for point in points]))
    return path


def fill(painter: QPainter, colour: str, *points: tuple[float, float]) -> None:
    painter.fillPath(outline(*points), QColor(colour))


def stroke(painter: QPainter, colour: str, width: float, *points: tuple[float, float]) -> None:
    pen = QPen(QColor(colour), width, c=Qt.PenCapStyle.RoundCap, j=Qt.PenJoinStyle.RoundJoin)
    painter.strokePath(outline(*points), pen)


def disc(painter: QPainter, colour: str, x: float, y: float, radius: float) -> None:
    painter.setBrush(QColor(colour))
    painter.drawEllipse(QPointF(x, y), radius, radius)


def draw_sky(painter: QPainter, dice: random.Random) -> None:
    sky = gradient(0, HORIZON, "#23286b", "#5b4397", "#d8608a", "#ffb572")
    painter.fillRect(QRectF(0, 0, SIDE, HORIZON), sky)
    for _ in range(40):
        disc(painter, CREAM, dice.uniform(0, SIDE), dice.uniform(0, 62), dice.uniform(0.3, 0.8))
    for ray in range(-2, 27):
        across, up = math.cos(ray * math.pi / 24), math.sin(ray * math.pi / 24)
        ends = ((98 + across * r, 148 - up * r) for r in (36, 52 + 11 * (ray % 2)))
        stroke(painter, GOLD, 1.0, *ends)
    disc(painter, "#ffe9ae", 98, 148, 30)
    for x, y, span in ((132, 88, 7), (148, 99, 5), (118, 76, 5)):
        wings = ((x + span * t / 6, y - 2.6 * math.sin(abs(t) * 0.4)) for t in range(-6, 7))
        stroke(painter, INK, 1.2, *wings)
    fill(painter, "#94508c", (0, 134), (17, 122), (38, 146), (49, 141), (80, HORIZON), (0, HORIZON))
    fill(painter, "#5d3f80", (0, 152), (12, 145), (30, 158), (39, 155), (58, HORIZON), (0, HORIZON))


def draw_sea(painter: QPainter, dice: random.Random) -> None:
    painter.fillRect(QRectF(0, HORIZON, SIDE, SIDE), gradient(HORIZON, 240, "#3d6fa8", "#16305f"))
    for line in range(13):
        y, swell = HORIZON + 2 + line * 3.1 + line**2 * 0.19, 0.2 + line * 0.13
        wave = [(x, y + swell * math.sin(x / (2 + line * 0.3) + line * 2)) for x in range(SIDE)]
        stroke(painter, "#6fb1d6", 0.7 + line * 0.04, *wave)
        reach = dice.randint(14, 30) - line
        stroke(painter, GOLD, 1.4, *wave[98 - reach : 98 + reach])
    fill(painter, CREAM, (52, 152), (52, 193), (29, 193))
    fill(painter, RED, (55, 160), (70, 193), (55, 193))
    fill(painter, INK, (27, 196), (74, 196), (67, 204), (34, 204))
    stroke(painter, INK, 1.2, (53.4, 149), (53.4, 197))


def draw_cliff(painter: QPainter, dice: random.Random) -> None:
    edge = ((132, 240), (146, 208), (156, 203), (164, 178), (178, 167), (236, 163), (SIDE, 170))
    cliff = outline(*edge, (SIDE, 240))
    painter.fillPath(cliff, gradient(160, 240, "#3d3563", INK))
    painter.save()
    painter.setClipPath(cliff)
    for _ in range(46):
        x, y = dice.uniform(135, SIDE), dice.uniform(178, 232)
        for hatch in range(4):
            stroke(painter, "#8b689b", 0.8, (x + hatch * 3, y), (x + hatch * 3 - 5, y + 9))
    painter.restore()
    for _ in range(330):
        x, y = dice.uniform(174, SIDE), dice.uniform(169, 178)
        green = dice.choice(("#2f8f76", "#69b882", "#1f6a68"))
        stroke(painter, green, 0.9, (x, y), (x + dice.uniform(-3, 2), y - dice.uniform(3, 8)))


def draw_lighthouse(painter: QPainter) -> None:
    beam = QLinearGradient(200, 0, 20, 0)
    beam.setColorAt(0, QColor(255, 240, 190, 190))
    beam.setColorAt(1, QColor(255, 240, 190, 0))
    painter.fillPath(outline((200, 53), (20, 18), (20, 70), (200, 59)), beam)
    tower = outline((190, 72), (214, 72), (221, 168), (183, 168))
    painter.save()
    painter.setClipPath(tower)
    painter.fillPath(tower, QColor(CREAM))
    for y in (76, 108, 140):
        fill(painter, RED, (180, y + 14), (224, y), (224, y + 16), (180, y + 30))
    fill(painter, "#38301850", (207, 72), (224, 72), (224, 168), (211, 168))
    painter.restore()
    for y in (91, 123, 155):
        painter.setBrush(QColor(INK))
        painter.drawRoundedRect(QRectF(199, y, 6, 10), 3, 3)
    painter.fillRect(QRectF(193, 47, 18, 22), QColor("#ffe9ae"))
    for x in (193, 199, 205, 211):
        stroke(painter, INK, 1.1, (x, 47), (x, 69))
    for x in range(184, 221, 4):
        stroke(painter, INK, 1.0, (x, 63), (x, 70))
    stroke(painter, INK, 1.2, (184, 63), (220, 63))
    fill(painter, INK, (182, 69), (222, 69), (216, 75), (188, 75))
    fill(painter, RED, (188, 48), (202, 34), (216, 48))
    disc(painter, GOLD, 202, 32, 2.2)
    painter.fillRect(QRectF(228, 147, 38, 20), QColor("#f1d9c0"))
    fill(painter, INK, (224, 148), (232, 134), (262, 134), (270, 148))
    for x in (233, 244, 255):
        for left, top in ((0, 0), (3.6, 0), (0, 4.4), (3.6, 4.4)):
            painter.fillRect(QRectF(x + left, 152 + top, 2.6, 3.4), QColor(INK))


def draw_caption(painter: QPainter) -> None:
    painter.fillRect(QRectF(0, 232, SIDE, SIDE), QColor(CREAM))
    lines = (
        ("NORTH LIGHT", 29, QFont.Weight.ExtraBold, INK, 264),
        ("Ferries daily at 7:45, 12:30 and 18:15", 11, QFont.Weight.DemiBold, RED, 279),
    )
    for text, size, weight, colour, baseline in lines:
        font = QFont(["Inter", "Segoe UI", "DejaVu Sans"], weight=weight)
        font.setPixelSize(size)
        font.setHintingPreference(QFont.HintingPreference.PreferNoHinting)
        letters = QPainterPath()
        letters.setFillRule(Qt.FillRule.WindingFill)
        letters.addText(0, baseline, font, text)
        letters.translate(SIDE / 2 - letters.boundingRect().center().x(), 0)
        painter.fillPath(letters, QColor(colour))


def poster(side: int, seed: int = 7) -> Image.Image:
    image, painter = canvas(SIDE * OVERSAMPLING, OVERSAMPLING)
    dice = random.Random(seed)
    for draw in (draw_sky, draw_sea, draw_cliff):
        draw(painter, dice)
    draw_lighthouse(painter)
    draw_caption(painter)
    painter.end()
    large = np.asarray(ImageQt.fromqimage(image).convert("RGB"))
    return Image.fromarray(resize(large, (side, side)))


def make_icon() -> None:
    """A disc that is coarse on the left and smooth on the right."""
    image, painter = canvas(1024, 32)
    painter.setBrush(gradient(0, 32, "#7a6cff", "#3f3fd0"))
    painter.drawRoundedRect(QRectF(1, 1, 30, 30), 7, 7)
    for left, reach in ((6, 4), (9, 7), (12, 10)):
        painter.fillRect(QRectF(left, 16 - reach, 16 - left, 2 * reach), QColor("#bdb9ff"))
    painter.setBrush(QColor("white"))
    painter.drawPie(QRectF(6, 6, 20, 20), -90 * 16, 180 * 16)
    painter.end()
    icon = ImageQt.fromqimage(image).reduce(4)
    icon.save(RESOURCES / "icon.png", optimize=True)
    icon.save(RESOURCES / "icon.ico")


if __name__ == "__main__":
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    application = QGuiApplication([])
    poster(SIDE).save(RESOURCES / "sample.png", optimize=True)
    make_icon()
