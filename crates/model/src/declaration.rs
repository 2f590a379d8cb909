//! How an axis is declared. Its flag, plan key, help, sweep, columns, labels and the default of
//! older results all come from its one entry in [`axes!`].

use serde::Serialize;

use crate::axis::{Axis, Column, Condition, Flag, Part, Scope, Shape, parse_toggle};
use crate::{ColumnType, Invalid, TransportKind, Value};

/// Defines a struct whose fields are axes. Each field has its default, and then the calls of
/// [`Declaration`] for each axis that sets it. `=> .name` narrows an axis to one part of the field.
macro_rules! axes {
    ($(#[$meta:meta])* pub struct $name:ident {$(
        $(#[$field_meta:meta])* $field:ident: $type:ty = $default:expr
            $(=> $(.$inner:ident)? { $($method:ident $arguments:tt).+ })*;
    )+}) => {
        $(#[$meta])*
        #[derive(Debug, Clone, PartialEq, serde::Serialize, serde::Deserialize)]
        #[serde(default, deny_unknown_fields)]
        pub struct $name {
            $($(#[$field_meta])* pub $field: $type,)+
        }

        impl Default for $name {
            fn default() -> Self {
                Self { $($field: $default,)+ }
            }
        }

        impl $name {
            pub fn axes() -> &'static [$crate::axis::Axis<$name>] {
                static AXES: std::sync::LazyLock<Vec<$crate::axis::Axis<$name>>> =
                    std::sync::LazyLock::new(|| {
                        let mut axes = Vec::new();
                        $($(axes.extend(
                            $crate::declaration::Declaration::<$name, _>::new(
                                |all| &all.$field$(.$inner)?,
                                |all| &mut all.$field$(.$inner)?,
                            )$(.$method $arguments)+,
                        );)*)+
                        axes
                    });
                &AXES
            }
        }
    };
}
pub(crate) use axes;

/// An axis in the making, which sets a `T` within a `P`.
pub(crate) struct Declaration<P, T> {
    axis: Axis<P>,
    get: fn(&P) -> &T,
    get_mut: fn(&mut P) -> &mut T,
    has_own_columns: bool,
}

type Parser<T> = fn(&str) -> Result<T, Invalid>;

impl<P: Default + 'static, T: Clone + PartialEq + Serialize + Send + Sync + 'static>
    Declaration<P, T>
{
    pub(crate) fn new(get: fn(&P) -> &T, get_mut: fn(&mut P) -> &mut T) -> Self {
        let flag = Flag {
            name: "",
            title: None,
            unit: None,
            shape: Shape::Switch,
            help: "",
            example: "",
            is_swept: true,
            is_profiled: true,
            part: Part::Cell,
            scope: Scope::Planned,
            transport: None,
            condition: None,
        };
        let (set, text) = (Box::new(|_: &mut P, _: &str| Ok(())), Box::new(|_: &P| None));
        let (identity, stored, reset) =
            (Box::new(|_: &P| None), Box::new(|_: &P| None), Box::new(|_: &mut P| {}));
        let axis =
            Axis { flag, columns: Vec::new(), set, text, label: None, stored, identity, reset };
        let default = get(&P::default()).clone();
        Self { axis, get, get_mut, has_own_columns: false }.default_from(move |_| default.clone())
    }

    /// For a default that follows another axis. The field's own is that of [`Default`].
    pub(crate) fn default_from(
        mut self,
        default: impl Fn(&P) -> T + Clone + Send + Sync + 'static,
    ) -> Self {
        let (Self { get, get_mut, .. }, also_default) = (&self, default.clone());
        let (get, get_mut) = (*get, *get_mut);
        let stored = move |all: &P| {
            (*get(all) != default(all)).then(|| serde_json::json!(get(all)).to_string())
        };
        (self.axis.identity, self.axis.stored) = (Box::new(stored.clone()), Box::new(stored));
        self.axis.reset = Box::new(move |all| *get_mut(all) = also_default(all));
        self
    }

    /// A flag whose values are swept. It gets a column of text, unless it declares others.
    pub(crate) fn list(self, name: &'static str, word: &'static str, parse: Parser<T>) -> Self
    where
        T: ToString,
    {
        self.list_with(name, word, parse, T::to_string)
    }

    pub(crate) fn list_with(
        self,
        name: &'static str,
        word: &'static str,
        parse: Parser<T>,
        text: fn(&T) -> String,
    ) -> Self {
        let set = move |value: &mut T, text: &str| {
            *value = parse(text)?;
            Ok(())
        };
        self.amend(name, word, set, move |value| Some(text(value)))
    }

    /// For a flag that sets only a part of the value, or cannot express every value.
    pub(crate) fn amend(
        mut self,
        name: &'static str,
        word: &'static str,
        set: impl Fn(&mut T, &str) -> Result<(), Invalid> + Send + Sync + 'static,
        text: impl Fn(&T) -> Option<String> + Copy + Send + Sync + 'static,
    ) -> Self {
        let Self { get, get_mut, .. } = self;
        (self.axis.flag.name, self.axis.flag.shape) = (name, Shape::List(word));
        self.axis.set = Box::new(move |all, given| set(get_mut(all), given));
        self.axis.text = Box::new(move |all| text(get(all)));
        self.default_column(ColumnType::Text, move |value| text(value).into())
    }

    /// For a flag that also acts on other fields than its own.
    pub(crate) fn across(
        self,
        name: &'static str,
        word: &'static str,
        set: fn(&mut P, &str) -> Result<(), Invalid>,
        text: fn(&P) -> Option<String>,
    ) -> Self {
        let mut across = self.amend(name, word, |_, _| Ok(()), |_| None).no_column();
        (across.axis.set, across.axis.text) = (Box::new(set), Box::new(text));
        across
    }

    /// The flag takes one value for all of an experiment's cells.
    pub(crate) fn unswept(mut self) -> Self {
        self.axis.flag.shape = match self.axis.flag.shape {
            Shape::List(word) => Shape::One(word),
            _ => Shape::Switch,
        };
        self.joined()
    }

    /// The items of the flag's list make up one value.
    pub(crate) fn joined(mut self) -> Self {
        self.axis.flag.is_swept = false;
        self
    }

    pub(crate) fn help(mut self, help: &'static str) -> Self {
        self.axis.flag.help = help;
        self
    }

    pub(crate) fn title(mut self, title: &'static str) -> Self {
        self.axis.flag.title = Some(title);
        self
    }

    pub(crate) fn unit(mut self, unit: &'static str) -> Self {
        self.axis.flag.unit = Some(unit);
        self
    }

    pub(crate) fn example(mut self, example: &'static str) -> Self {
        self.axis.flag.example = example;
        self
    }

    pub(crate) fn scope(mut self, scope: Scope) -> Self {
        self.axis.flag.scope = scope;
        self
    }

    pub(crate) fn only_over(mut self, transport: TransportKind) -> Self {
        self.axis.flag.transport = Some(transport);
        self
    }

    pub(crate) fn only_if(mut self, condition: Condition) -> Self {
        self.axis.flag.condition = Some(condition);
        self
    }

    pub(crate) fn not_profiled(mut self) -> Self {
        self.axis.flag.is_profiled = false;
        self
    }

    /// In place of its name and value. An empty label is left out.
    pub(crate) fn label(mut self, label: fn(&T) -> String) -> Self {
        let (get, default) = (self.get, (self.get)(&P::default()).clone());
        let unless_default =
            move |all: &P| if *get(all) == default { String::new() } else { label(get(all)) };
        self.axis.label = Some(Box::new(unless_default));
        self
    }

    /// For a label that depends on other fields too.
    pub(crate) fn label_across(mut self, label: fn(&P) -> String) -> Self {
        self.axis.label = Some(Box::new(label));
        self
    }

    /// What it adds to a cell's identity, in place of its stored value. Cells that differ only in an axis
    /// which adds nothing meet the same losses.
    pub(crate) fn identity(mut self, identity: fn(&P) -> Option<String>) -> Self {
        self.axis.identity = Box::new(identity);
        self
    }

    /// Its column holds the value itself, and not its text.
    pub(crate) fn typed(self, column_type: ColumnType) -> Self
    where
        T: Into<Value>,
    {
        self.default_column(column_type, |value| value.clone().into())
    }

    pub(crate) fn column(
        mut self,
        name: &str,
        column_type: ColumnType,
        value: fn(&P) -> Value,
    ) -> Self {
        if !self.has_own_columns {
            self = self.no_column();
        }
        self.axis.columns.push(Column { name: name.into(), column_type, value: Box::new(value) });
        self
    }

    pub(crate) fn no_column(mut self) -> Self {
        self.axis.columns.clear();
        Self { has_own_columns: true, ..self }
    }

    /// The axes of a field that declares its own.
    pub(crate) fn nested(self, part: Part, axes: &'static [Axis<T>]) -> Vec<Axis<P>> {
        let Self { get, get_mut, .. } = self;
        let column = |inner: &'static Column<T>| Column {
            name: inner.name.clone(),
            column_type: inner.column_type,
            value: Box::new(move |all| (inner.value)(get(all))),
        };
        let axis = |inner: &'static Axis<T>| Axis {
            flag: Flag { part, ..inner.flag },
            columns: inner.columns.iter().map(column).collect(),
            set: Box::new(move |all, text| inner.set(get_mut(all), text)),
            text: Box::new(move |all| inner.text(get(all))),
            label: Some(Box::new(move |all| inner.label(get(all)).unwrap_or_default())),
            stored: Box::new(move |all| inner.stored(get(all))),
            identity: Box::new(move |all| (inner.identity)(get(all))),
            reset: Box::new(move |all| inner.reset(get_mut(all))),
        };
        axes.iter().map(axis).collect()
    }

    fn default_column(
        mut self,
        column_type: ColumnType,
        value: impl Fn(&T) -> Value + Send + Sync + 'static,
    ) -> Self {
        let (name, get) = (self.axis.flag.name.replace('-', "_"), self.get);
        self.axis.columns =
            vec![Column { name, column_type, value: Box::new(move |all| value(get(all))) }];
        self
    }
}

impl<P: Default + 'static> Declaration<P, bool> {
    pub(crate) fn toggles(self, name: &'static str) -> Self {
        let mut toggles = self
            .list_with(name, "", parse_toggle, |is_on| if *is_on { "on" } else { "off" }.into());
        toggles.axis.flag.shape = Shape::Toggles;
        toggles.typed(ColumnType::Bool)
    }
}

impl<P: Default + 'static> Declaration<P, Option<String>> {
    /// A text that is taken as it is, commas included. It has no bearing on which packets are lost.
    pub(crate) fn optional_text(self, name: &'static str, word: &'static str) -> Self {
        let set = |value: &mut Option<String>, text: &str| {
            *value = Some(text.into());
            Ok(())
        };
        self.amend(name, word, set, Option::clone).unswept().identity(|_| None)
    }
}

impl<P, T> IntoIterator for Declaration<P, T> {
    type Item = Axis<P>;
    type IntoIter = std::iter::Once<Axis<P>>;

    fn into_iter(self) -> Self::IntoIter {
        std::iter::once(self.axis)
    }
}
