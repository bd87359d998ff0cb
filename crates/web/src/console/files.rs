//! The page and what it loads, which are part of the binary.

use crate::answer::{Answer, whole};

macro_rules! files {
    ($($name:literal)*) => {
        &[$(($name, include_str!(concat!("../../page/", $name))),)*]
    };
}

const FILES: &[(&str, &str)] = files! {
    "index.html" "style.css" "icon.svg" "main.js" "api.js" "resp.js" "dom.js" "format.js" "overview.js"
    "functions.js" "attached.js" "keys.js" "values.js" "editor.js" "code.js" "replies.js" "slowlog.js"
};

pub(super) fn find(path: &str) -> Option<Answer> {
    let wanted = match path {
        "/" => "index.html",
        _ => path.strip_prefix('/')?,
    };
    let (name, text) = FILES.iter().find(|file| file.0 == wanted)?;
    let content_type = match name.rsplit_once('.')?.1 {
        "html" => "text/html; charset=utf-8",
        "css" => "text/css; charset=utf-8",
        "svg" => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    };
    Some(whole(content_type, *text))
}
