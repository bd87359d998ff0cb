// A reply of any shape: what a command gives, and what a function may return.

import { decodeOrThrow, valueSpan } from "./bytes";

/** The kinds of reply, by their first byte in RESP3. */
export enum Kind {
  Null = 0x5f,
  Status = 0x2b,
  Error = 0x2d,
  Integer = 0x3a,
  Double = 0x2c,
  Boolean = 0x23,
  BigNumber = 0x28,
  String = 0x24,
  Verbatim = 0x3d,
  Array = 0x2a,
  Set = 0x7e,
  Map = 0x25,
}

const NO_BYTES = new Uint8Array(0);

/** The fields that its kind does not use are empty. */
export class Response {
  /** Of a string, a status, an error, a big number or verbatim text. */
  bytes: Uint8Array = NO_BYTES;
  /** Of an integer or a boolean. */
  integer: i64 = 0;
  /** Of a double. */
  number: f64 = 0;
  private children: Response[] | null = null;

  constructor(readonly kind: Kind = Kind.Null) {}

  /** A number, a bool, a string, bytes or null, to be an element of a reply whose elements differ in type. */
  static of<T>(value: T): Response {
    const response = new Response(isBoolean<T>() ? Kind.Boolean : isInteger<T>() ? Kind.Integer : Kind.Double);
    if (isReference<T>()) {
      if (changetype<usize>(value) == 0) return new Response();
      return Response.text(Kind.String, changetype<NonNullable<T>>(value));
    } else if (isFloat<T>()) {
      response.number = value as f64;
    } else if (!isSigned<T>() && (value as u64) > (i64.MAX_VALUE as u64)) {
      return Response.text(Kind.BigNumber, value);
    } else {
      response.integer = value as i64;
    }
    return response;
  }

  /** A reply of one of the kinds that have bytes. */
  static text<T>(kind: Kind, text: T): Response {
    const response = new Response(kind);
    valueSpan.set(text);
    response.bytes = Uint8Array.wrap(valueSpan.copy());
    return response;
  }

  /** An array, a set or a map. */
  static aggregate(kind: Kind, items: Response[]): Response {
    const response = new Response(kind);
    response.items = items;
    return response;
  }

  /** Of an array or a set. A map has its keys and values in turn. */
  get items(): Response[] {
    if (this.children == null) this.children = [];
    return this.children!;
  }

  set items(items: Response[]) {
    this.children = items;
  }

  get isNull(): bool {
    return this.kind == Kind.Null;
  }

  /** Its bytes as a string, a number in decimal, a Uint8Array or an ArrayBuffer. Throws if they are not one. */
  decode<T>(): T {
    return decodeOrThrow<T>(this.bytes.dataStart, this.bytes.length);
  }

  toString(): string {
    if (this.kind == Kind.Integer || this.kind == Kind.Boolean) return this.integer.toString();
    return this.kind == Kind.Double ? this.number.toString() : this.decode<string>();
  }
}
