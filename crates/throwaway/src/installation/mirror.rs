//! A copy of the conda-forge channel, whose URL may hold a password or a token.

use reqwest::header::HeaderMap;
use reqwest::{Client, Url};

use crate::environment::path_from_env;
use crate::error::Error;

pub(super) struct Mirror {
    /// Without the user and password. A token in the path is still there.
    pub(super) url: Url,
    /// The user and password, as an `Authorization` header.
    pub(super) headers: HeaderMap,
}

impl Mirror {
    /// The one that `CHAPTER31_CONDA_CHANNEL` names.
    pub(super) fn chosen() -> Result<Option<Self>, Error> {
        let Some(text) = path_from_env("CHAPTER31_CONDA_CHANNEL") else {
            return Ok(None);
        };
        // An unescaped `/`, `?` or `#` in a password would turn its start into a host and a port.
        let is_channel = |url: &Url| {
            matches!(url.scheme(), "http" | "https")
                && (url.query(), url.fragment()) == (None, None)
                && !url.path().contains('@')
        };
        let url = text.to_str().and_then(|text| Url::parse(text).ok());
        let url = url.filter(is_channel).ok_or(Error::Mirror)?;
        let client = Client::builder().build();
        // Building a request moves the user and password from its URL into a header.
        let request = client.and_then(|client| client.get(url).build());
        let request = request.map_err(|error| Error::Download(error.without_url().to_string()))?;
        Ok(Some(Self {
            url: request.url().clone(),
            headers: request.headers().clone(),
        }))
    }

    /// Cuts every URL in `message` down to the mirror's host, as a token can be anywhere after it.
    pub(super) fn redact(&self, message: &str) -> String {
        let host = format!("<mirror {}>", self.url.authority());
        let words = message.split(' ');
        let words = words.map(|word| if word.contains("://") { &host } else { word });
        Vec::from_iter(words).join(" ")
    }
}
