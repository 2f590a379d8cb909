//! From SVG to PDF and PNG.

use std::error::Error;
use std::sync::{Arc, LazyLock};

use krilla::geom::Size;
use krilla::metadata::Metadata;
use krilla::page::PageSettings;
use krilla_svg::{SurfaceExt, SvgSettings};
use resvg::tiny_skia::{Pixmap, Transform};
use resvg::usvg::{FontResolver, Options, Tree, fontdb};

use super::font;

const PNG_DPI: f32 = 300.0;
const POINTS_PER_INCH: f32 = 72.0;

/// Our font first. The machine's own serve only for characters that it lacks.
static FONTS: LazyLock<Arc<fontdb::Database>> = LazyLock::new(|| {
    let mut fonts = fontdb::Database::new();
    fonts.load_font_source(fontdb::Source::Binary(Arc::new(font::bytes())));
    fonts.load_system_fonts();
    Arc::new(fonts)
});

pub(super) fn parse(svg: &str) -> Result<Tree, Box<dyn Error>> {
    let font_resolver = FontResolver {
        select_font: Box::new(|_, fonts| Some(fonts.faces().next()?.id)),
        ..FontResolver::default()
    };
    let (dpi, fontdb) = (POINTS_PER_INCH, FONTS.clone());
    Ok(Tree::from_str(svg, &Options { dpi, fontdb, font_resolver, ..Options::default() })?)
}

/// The caption is the document's title.
pub(super) fn pdf(svg: &str, caption: &str) -> Result<Vec<u8>, Box<dyn Error>> {
    // pdfLaTeX writes version 1.5, and warns of a later one.
    let configuration = krilla::configure::ConfigurationBuilder::new()
        .with_version(krilla::configure::PdfVersion::Pdf14)
        .finish()
        .map_err(|error| format!("{error:?}"))?;
    let settings = krilla::SerializeSettings { configuration, ..Default::default() };
    let (tree, mut document) = (parse(svg)?, krilla::Document::new_with(settings));
    document.set_metadata(Metadata::new().title(caption.into()).creator("pqshake".into()));
    let size = Size::from_wh(tree.size().width(), tree.size().height()).ok_or("it is empty")?;
    let mut page = document.start_page_with(PageSettings::new(size));
    let mut surface = page.surface();
    surface.draw_svg(&tree, size, SvgSettings::default());
    surface.finish();
    page.finish();
    Ok(document.finish().map_err(|error| format!("{error:?}"))?)
}

/// It states its resolution, so that it too has its natural size in a document.
pub(super) fn png(svg: &str, caption: &str) -> Result<Vec<u8>, Box<dyn Error>> {
    let (tree, zoom) = (parse(svg)?, PNG_DPI / POINTS_PER_INCH);
    let [width, height] = [tree.size().width(), tree.size().height()].map(|it| (it * zoom) as u32);
    let mut pixels = Pixmap::new(width, height).ok_or("it is too large")?;
    resvg::render(&tree, Transform::from_scale(zoom, zoom), &mut pixels.as_mut());

    let (mut bytes, per_metre) = (Vec::new(), (PNG_DPI / 0.0254).round() as u32);
    let mut encoder = png::Encoder::new(&mut bytes, width, height);
    encoder.set_color(png::ColorType::Rgb);
    let unit = png::Unit::Meter;
    encoder.set_pixel_dims(Some(png::PixelDimensions { xppu: per_metre, yppu: per_metre, unit }));
    encoder.add_itxt_chunk("Description".into(), caption.into())?;
    let colours = pixels.pixels().iter().flat_map(|it| [it.red(), it.green(), it.blue()]);
    encoder.write_header()?.write_image_data(&Vec::from_iter(colours))?;
    Ok(bytes)
}
