//! Which module of a crate uses which, as read from its source.

use std::{collections::BTreeMap, fs, path::Path};

use proc_macro2::{Delimiter, TokenStream, TokenTree};

/// The names that lead to a module or an item. That of the crate's root is empty.
pub(crate) type Names = Vec<String>;

#[derive(Default)]
pub(crate) struct Module {
    /// The text of the module's file. An inline module has none.
    pub(crate) source: String,
    /// Every path in the module's code, as it is written.
    paths: Vec<Names>,
    /// The path behind each name that a `use` brings in.
    imported: BTreeMap<String, Names>,
}

#[derive(Default)]
pub(crate) struct Crate {
    pub(crate) modules: BTreeMap<Names, Module>,
}

impl Crate {
    /// Reads every module but the unit tests, whatever features it needs.
    pub(crate) fn read(root: &Path) -> Self {
        let mut read = Self::default();
        read.read_file(root, root.parent().unwrap(), &[]);
        read
    }

    /// Pairs each module with those that define the items it uses. Re-exports are followed.
    pub(crate) fn imports(&self) -> impl Iterator<Item = (&Names, Names)> {
        self.modules.iter().flat_map(move |(name, module)| {
            let used = module.paths.iter();
            used.filter_map(move |path| Some((name, self.resolve(name, path)?)))
        })
    }

    /// Finds the module that defines what `path` names in `module`, unless another crate does.
    fn resolve(&self, module: &[String], path: &[String]) -> Option<Names> {
        let Some((first, rest)) = path.split_first() else {
            return Some(module.to_vec());
        };
        let child = [module, &path[..1]].concat();
        match (first.as_str(), self.modules[module].imported.get(first)) {
            ("crate", _) => self.resolve(&[], rest),
            ("self", _) => self.resolve(module, rest),
            ("super", _) => self.resolve(module.split_last()?.1, rest),
            _ if self.modules.contains_key(&child) => self.resolve(&child, rest),
            (_, Some(origin)) if origin[0] == *first => None,
            (_, Some(origin)) => self.resolve(module, &[origin, rest].concat()),
            (_, None) => Some(module.to_vec()),
        }
    }

    fn read_file(&mut self, file: &Path, folder: &Path, name: &[String]) {
        let source = fs::read_to_string(file).unwrap();
        self.read_code(source.parse().unwrap(), folder, name);
        self.module(name).source = source;
    }

    /// Works on tokens and not on a syntax tree, so that it also sees the paths in macros.
    fn read_code(&mut self, code: TokenStream, folder: &Path, name: &[String]) {
        let tokens = Vec::from_iter(code);
        let mut rest = &tokens[..];
        self.module(name);
        while let [first, after @ ..] = rest {
            rest = match (first, after) {
                (TokenTree::Ident(word), [TokenTree::Ident(child), body, after @ ..])
                    if word == "mod" =>
                {
                    self.read_child(&child.to_string(), body, folder, name);
                    after
                }
                (TokenTree::Ident(word), _) if word == "use" => {
                    let (paths, after) = read_paths(after, &[]);
                    let module = self.module(name);
                    module
                        .paths
                        .extend(paths.iter().map(|(_, path)| path.clone()));
                    module.imported.extend(paths);
                    after
                }
                (TokenTree::Ident(_), _) => {
                    let (paths, after) = read_paths(rest, &[]);
                    let paths = paths.into_iter().map(|(_, path)| path);
                    self.module(name)
                        .paths
                        .extend(paths.filter(|path| path.len() > 1));
                    after
                }
                (TokenTree::Group(group), _) => {
                    self.read_code(group.stream(), folder, name);
                    after
                }
                _ => after,
            };
        }
    }

    fn read_child(&mut self, child: &str, body: &TokenTree, folder: &Path, parent: &[String]) {
        let (folder, name) = (folder.join(child), [parent, &[child.to_owned()]].concat());
        match body {
            _ if child == "tests" => {}
            TokenTree::Group(body) => self.read_code(body.stream(), &folder, &name),
            _ if folder.join("mod.rs").exists() => {
                self.read_file(&folder.join("mod.rs"), &folder, &name);
            }
            _ => self.read_file(&folder.with_extension("rs"), &folder, &name),
        }
    }

    fn module(&mut self, name: &[String]) -> &mut Module {
        self.modules.entry(name.to_vec()).or_default()
    }
}

/// Reads a path such as `a::{b, c as d}` from the start of `tokens`. Returns each path in it, under
/// the name that a `use` would give it, and the tokens that follow.
fn read_paths<'a>(
    tokens: &'a [TokenTree],
    prefix: &[String],
) -> (Vec<(String, Names)>, &'a [TokenTree]) {
    let is = |token: &TokenTree, text: &str| token.to_string() == text;
    match tokens {
        [TokenTree::Group(list), rest @ ..] if list.delimiter() == Delimiter::Brace => {
            let items = Vec::from_iter(list.stream());
            let items = items.split(|token| is(token, ","));
            let paths = items.flat_map(|item| read_paths(item, prefix).0);
            (paths.collect(), rest)
        }
        [TokenTree::Ident(segment), rest @ ..] => {
            let mut path = prefix.to_vec();
            path.extend((segment != "self" || prefix.is_empty()).then(|| segment.to_string()));
            match rest {
                [TokenTree::Punct(a), TokenTree::Punct(b), rest @ ..]
                    if (a.as_char(), b.as_char()) == (':', ':') =>
                {
                    read_paths(rest, &path)
                }
                [TokenTree::Ident(word), TokenTree::Ident(alias), ..] if word == "as" => {
                    (vec![(alias.to_string(), path)], rest)
                }
                _ => (vec![(path[path.len() - 1].clone(), path)], rest),
            }
        }
        [_, ..] if !prefix.is_empty() => (vec![("*".to_owned(), prefix.to_vec())], tokens),
        _ => (Vec::new(), tokens),
    }
}
