// Rows of numbers of unlike types: an expression's inputs or outputs, and a fold's state.
#include "language/basics.metal"

template <class... T> struct Tuple { CONSTANT int SIZE = 0; };
template <class H> struct Tuple<H> {
    CONSTANT int SIZE = 1;
    using Head = H;
    using Tail = Tuple<>;
    H head;
};
template <class H, class N, class... T> struct Tuple<H, N, T...> {
    CONSTANT int SIZE = 2 + sizeof...(T);
    using Head = H;
    using Tail = Tuple<N, T...>;
    H head;
    Tail tail;
};

template <class H> Tuple<> rest(Tuple<H>) { return {}; }
template <class H, class N, class... T> Tuple<N, T...> rest(Tuple<H, N, T...> row) { return row.tail; }

template <class H> Tuple<H> prepended(H head, Tuple<>) { return {head}; }
template <class H, class N, class... T> Tuple<H, N, T...> prepended(H head, Tuple<N, T...> tail) {
    return {head, tail};
}

template <int AT, class Row> struct Field { using Type = typename Field<AT - 1, typename Row::Tail>::Type; };
template <class Row> struct Field<0, Row> { using Type = typename Row::Head; };
template <int AT, class Row> using TypeAt = typename Field<AT, Row>::Type;

template <int AT, class Row> TypeAt<AT, Row> get(Row row) {
    if constexpr (AT == 0) return row.head;
    else return get<AT - 1>(row.tail);
}

template <class... B> Tuple<B...> followed(Tuple<>, Tuple<B...> b) { return b; }
template <class H, class... A, class... B> Tuple<H, A..., B...> followed(Tuple<H, A...> a, Tuple<B...> b) {
    if constexpr (sizeof...(B) == 0) return a;
    else return prepended(a.head, followed(rest(a), b));
}

template <class T> Tuple<T> as_row(T x) { return {x}; }
template <class... T> Tuple<T...> as_row(Tuple<T...> row) { return row; }
inline Tuple<uchar> as_row(bool x) { return {uchar(x)}; }

// Numbers and tuples, end to end in one tuple.
inline Tuple<> joined() { return {}; }
template <class A> auto joined(A only) { return as_row(only); }
template <class A, class B, class... C> auto joined(A first, B second, C... others) {
    return followed(as_row(first), joined(second, others...));
}

// The types of the first so many fields, and of those after them.
template <int COUNT, class Row, class... Taken> struct Split {
    using Further = Split<COUNT - 1, typename Row::Tail, Taken..., typename Row::Head>;
    using Front = typename Further::Front;
    using Back = typename Further::Back;
};
template <class Row, class... Taken> struct Split<0, Row, Taken...> {
    using Front = Tuple<Taken...>;
    using Back = Row;
};
template <int COUNT, class Row> using Front = typename Split<COUNT, Row>::Front;
template <int COUNT, class Row> using Back = typename Split<COUNT, Row>::Back;

// A number in a tuple that the host gives as a parameter.
template <long NUMBER> struct Integer { CONSTANT long VALUE = NUMBER; };

template <class Numbers> constexpr long number_at(int at) {
    if constexpr (Numbers::SIZE == 0) return 0;
    else return at == 0 ? Numbers::Head::VALUE : number_at<typename Numbers::Tail>(at - 1);
}
